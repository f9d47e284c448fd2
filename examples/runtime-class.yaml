# Lets a pod ask for the runtime that containerd.toml adds.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: turret
handler: turret
