# A round needs only the database and the media store. The service takes up a promoted model by itself.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: fakesift-retraining
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: retrain
              image: fakesift
              command: [fakesift, retrain, --json]
              envFrom: [{secretRef: {name: fakesift-stores}}]
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 8Gi}
