# The admission webhook, as replicas of its own beside the service. See docs/admission.md.
# Needs the Secrets podplan-database and podplan-admission-tls.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: podplan
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - configuration.yaml
labels:
  - pairs:
      app.kubernetes.io/name: podplan-admission
    includeSelectors: true
images:
  - name: podplan
    newName: registry.example.com/podplan
    newTag: 0.2.0
configMapGenerator:
  - name: podplan-admission-settings
    literals:
      - PODPLAN_PUBLIC_ADMISSION=true # without a token, no account's terms are shown
      - PODPLAN_ADMISSION_WARNS_ONLY=false
      - PODPLAN_ADMISSION_WRITES_RESOURCES=false
      - PODPLAN_TLS_CERT_FILE=/tls/tls.crt
      - PODPLAN_TLS_KEY_FILE=/tls/tls.key
