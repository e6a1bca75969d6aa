// The cost view's example. In each workload, one value just tips the pod into a dearer spec.

export const EXAMPLE = `apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: shop}
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: app
          resources:
            requests: {cpu: 1500m, memory: 5Gi}
            limits: {cpu: 4, memory: 6Gi}
        - name: proxy
          resources:
            requests: {cpu: 250m, memory: 512Mi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders-db, namespace: data}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: db
          resources:
            requests: {cpu: 2, memory: 9Gi}
---
apiVersion: v1
kind: Service
metadata: {name: storefront, namespace: shop}
`;
