# Serve adds replicas under load, and Ray's autoscaler adds a pod for each.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: fakesift
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  authOptions: {mode: token}
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
    template:
      metadata:
        labels: {app.kubernetes.io/component: api}
      spec:
        securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
        terminationGracePeriodSeconds: 60
        containers:
          - name: ray-head
            image: fakesift
            envFrom: &settings [{secretRef: {name: fakesift-stores}}]
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {memory: 4Gi}
            volumeMounts: &ray-folder [{name: ray, mountPath: /tmp/ray}]
          # A driver must be on one of Ray's nodes, and finds its sockets in /tmp/ray.
          - name: api
            image: fakesift
            command: [fakesift, up, --host=0.0.0.0, --replica-cpus=8, --most-replicas=16]
            envFrom: *settings
            env:
              - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
              - {name: FAKESIFT_RAY_ADDRESS, value: "$(POD_IP):6379"}
              - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: fakesift, key: auth_token}}}
            ports:
              - {name: api, containerPort: 8000}
              - {name: console, containerPort: 8501}
            # No readiness probe: workers could not join an unready head, and the API waits for them.
            resources:
              requests: {cpu: "2", memory: 4Gi}
              limits: {memory: 8Gi}
            volumeMounts: *ray-folder
        volumes: [{name: ray, emptyDir: {}}]
  workerGroupSpecs:
    - groupName: scanners
      replicas: 2
      minReplicas: 2
      maxReplicas: 32
      rayStartParams: {}
      template:
        spec:
          securityContext: *user
          containers:
            - name: ray-worker
              image: fakesift
              envFrom: *settings
              resources:
                requests: {cpu: "8", memory: 8Gi}
                limits: {cpu: "8", memory: 12Gi}
