# What both DaemonSets need. Apply it first:
#   kubectl apply -f common.yaml -f elasticsearch.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: runnel
  labels:
    pod-security.kubernetes.io/enforce: privileged # the only level that allows hostPath volumes
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runnel
  namespace: runnel
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runnel
rules:
  - apiGroups: [""]
    resources: [pods, namespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runnel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: runnel
subjects:
  - kind: ServiceAccount
    name: runnel
    namespace: runnel
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: runnel-node
  namespace: runnel
data:
  node.conf: |
    <source>
      @type tail
      @id containers
      path /var/log/containers/*.log
      # runnel's own logs are left out, so that a failing output cannot feed itself.
      exclude_path ["/var/log/containers/*_runnel_runnel-*.log"]
      pos_file /var/lib/runnel/containers.pos
      read_from_head true
      tag kubernetes.*
      <parse>
        @type cri
        keep_time_key false
      </parse>
    </source>

    # The runtime cuts lines at 16 KB.
    <filter kubernetes.**>
      @type concat
      @id partial_lines
      key message
      partial_key logtag
      partial_value P
      stream_identity_key stream
      separator ""
      use_first_timestamp true
    </filter>

    <source>
      @type systemd
      @id node
      path /var/log/journal
      matches [{"_SYSTEMD_UNIT": ["kubelet.service", "containerd.service", "crio.service"]}]
      tag node
      <entry>
        field_map {"MESSAGE": "message", "PRIORITY": "priority", "_SYSTEMD_UNIT": "unit", "_HOSTNAME": "hostname"}
        field_map_strict true
      </entry>
    </source>
