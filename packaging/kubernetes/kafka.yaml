# A DaemonSet that sends the logs of every node to Kafka. Set the image and KAFKA_BROKERS, then:
#   kubectl apply -f common.yaml -f kafka.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: runnel-kafka
  namespace: runnel
data:
  fluent.conf: |
    @include node.conf

    <filter kubernetes.**>
      @type kubernetes_metadata
      @id metadata
      skip_master_url true
    </filter>

    <match {kubernetes.**,node}>
      @type kafka2
      @id kafka
      brokers "#{ENV['KAFKA_BROKERS']}"
      default_topic "#{ENV['KAFKA_TOPIC']}"
      compression_codec zstd
      use_event_time true
      <format>
        @type json
      </format>
      <inject>
        time_key time
        time_type string
        time_format %Y-%m-%dT%H:%M:%S.%NZ
        utc true
      </inject>
      <buffer>
        flush_interval 2s
        total_limit_size 2g
      </buffer>
    </match>
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: runnel-kafka
  namespace: runnel
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: runnel
      app.kubernetes.io/instance: runnel-kafka
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: runnel
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      terminationGracePeriodSeconds: 60
      containers:
        - name: runnel
          image: runnel:0.1.0
          args: [-c, /etc/runnel/fluent.conf, --metrics, ":24231"]
          env:
            - name: KAFKA_BROKERS
              value: kafka.logging:9092
            - name: KAFKA_TOPIC
              value: kubernetes-logs
            - name: K8S_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - name: STATE_DIRECTORY
              value: /var/lib/runnel
          ports:
            - {name: metrics, containerPort: 24231}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            runAsUser: 0 # the logs belong to root, and only their owner may read them
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/runnel, readOnly: true}
            - {name: logs, mountPath: /var/log, readOnly: true}
            - {name: state, mountPath: /var/lib/runnel}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: runnel-node}
              - configMap: {name: runnel-kafka}
        - name: logs
          hostPath: {path: /var/log, type: Directory}
        - name: state # positions and the buffer, which must outlive the pod
          hostPath: {path: /var/lib/runnel-kafka, type: DirectoryOrCreate}
