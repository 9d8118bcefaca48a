resources: [../cpu]
images:
  - {name: booth, newTag: gpu}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: booth
      spec:
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: booth
                env:
                  - {name: BOOTH_DEVICE, value: cuda}
                resources:
                  requests: {memory: 8Gi}
                  limits: {memory: 8Gi, nvidia.com/gpu: 1}
