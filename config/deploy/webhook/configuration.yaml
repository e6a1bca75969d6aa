apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: podplan-admission
  annotations:
    # cert-manager fills in caBundle from this Certificate. Without cert-manager, set caBundle yourself.
    cert-manager.io/inject-ca-from: podplan/podplan-admission
webhooks:
  - name: pods.podplan.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    # While no replica answers, no tenant's pod is created. Ignore would let any pod through instead.
    failurePolicy: Fail
    # A sidecar that a later webhook injects is sized too.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: podplan-admission
        namespace: podplan
        path: /admission
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/resize]
    # The service exempts these too. Here they keep the cluster, and podplan, able to start while it is down.
    matchConditions:
      - name: tenant-namespace
        expression: >-
          !(request.namespace in
          ['podplan', 'kube-system', 'kube-public', 'kube-node-lease', 'hypershift', 'openshift'])
          && !request.namespace.startsWith('openshift-')
