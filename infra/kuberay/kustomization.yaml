apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, network.yaml, retraining.yaml]
images:
  - {name: fakesift, newName: registry.example.com/fakesift, newTag: 0.1.0}
