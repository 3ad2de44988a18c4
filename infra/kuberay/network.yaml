# Point your ingress at this, with TLS.
apiVersion: v1
kind: Service
metadata:
  name: fakesift-api
spec:
  selector: {ray.io/cluster: fakesift, app.kubernetes.io/component: api}
  ports:
    - {name: api, port: 8000, targetPort: api}
    - {name: console, port: 8501, targetPort: console}
---
# Whoever reaches Ray with its token can run code, so only its own pods and its operator may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fakesift
spec:
  podSelector:
    matchLabels: {ray.io/cluster: fakesift}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: fakesift}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
    - ports: [{port: 8000}, {port: 8501}]
