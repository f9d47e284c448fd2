# An agent that can reach its model and nothing else, and that never holds the key.
#   kubectl create secret generic anthropic --from-literal=key="$ANTHROPIC_API_KEY"
apiVersion: batch/v1
kind: Job
metadata:
  name: fix-the-tests
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  template:
    metadata:
      annotations:
        turret.policy: --secret ANTHROPIC_API_KEY@api.anthropic.com --record
    spec:
      runtimeClassName: turret
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: agent
          image: registry.example.com/agent:latest # yours, with the agent and the project's tools
          workingDir: /work
          command: [claude, --dangerously-skip-permissions, -p, Make the failing tests pass.]
          env:
            - name: ANTHROPIC_API_KEY # the container gets a placeholder in it
              valueFrom:
                secretKeyRef: { name: anthropic, key: key }
          resources:
            limits: { cpu: "2", memory: 4Gi }
          volumeMounts:
            - { name: work, mountPath: /work }
      volumes:
        - name: work
          persistentVolumeClaim: { claimName: project }
