package kubernetesmetadata

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
)

// An objectName names a pod, or without one a namespace.
type objectName struct{ namespace, pod string }

func (n objectName) path() string {
	if n.pod == "" {
		return "namespaces/" + n.namespace
	}
	return "namespaces/" + n.namespace + "/pods/" + n.pod
}

// isLegal reports whether Kubernetes allows a name. Names come from events, and no other may become part of a request.
func isLegal(name string) bool {
	const longest = 253
	return name != "" && len(name) <= longest && name[0] != '.' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == ""
}

// An object is what the filter uses of a pod or a namespace. It does not change once it is in a cache.
type object struct {
	Metadata struct {
		Name            string          `json:"name"`
		Namespace       string          `json:"namespace,omitzero"`
		UID             string          `json:"uid"`
		ResourceVersion string          `json:"resourceVersion,omitzero"`
		Created         time.Time       `json:"creationTimestamp"`
		Labels          json.RawMessage `json:"labels,omitzero"`
		Annotations     json.RawMessage `json:"annotations,omitzero"`
		Owners          []owner         `json:"ownerReferences,omitzero"`
	} `json:"metadata"`
	Spec struct {
		NodeName string `json:"nodeName,omitzero"`
	} `json:"spec,omitzero"`
	Status struct {
		PodIP          string            `json:"podIP,omitzero"`
		Containers     []containerStatus `json:"containerStatuses,omitzero"`
		InitContainers []containerStatus `json:"initContainerStatuses,omitzero"`
	} `json:"status,omitzero"`

	// ContainerIDs is not the API's. It lists the containers that the pod has had, the latest last.
	ContainerIDs []string `json:"runnelContainerIDs,omitzero"`
}

type owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type containerStatus struct {
	Name    string `json:"name"`
	Image   string `json:"image"`
	ImageID string `json:"imageID"`
	URI     string `json:"containerID"`
}

// id returns the container's ID, without the name of its runtime.
func (s containerStatus) id() string {
	if _, id, found := strings.Cut(s.URI, "://"); found {
		return id
	}
	return s.URI
}

func (o *object) name() objectName {
	if o.Metadata.Namespace == "" {
		return objectName{namespace: o.Metadata.Name}
	}
	return objectName{o.Metadata.Namespace, o.Metadata.Name}
}

// owns reports whether id is o's own or that of one of its containers. Any object owns the empty ID.
func (o *object) owns(id string) bool {
	return id == "" || id == o.Metadata.UID || slices.Contains(o.ContainerIDs, id)
}

// recall adds the IDs of o's containers to those that it had before.
func (o *object) recall(before []string) {
	const most = 64
	ids := slices.Clone(before)
	for _, s := range slices.Concat(o.Status.InitContainers, o.Status.Containers) {
		if id := s.id(); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	o.ContainerIDs = ids[max(0, len(ids)-most):]
}

// trim drops what is of no use to events. Annotations can be large, and can hold secrets.
func (o *object) trim(a *event.Arena, wanted []*regex.Regexp) {
	var kept event.Record
	if len(wanted) > 0 {
		all := fieldsOf(a, o.Metadata.Annotations)
		for _, pattern := range wanted {
			for _, f := range all {
				if found, _ := pattern.Match(f.Key.Bytes()); found { // a name that is given up on is not wanted
					kept = kept.Set(a, f.Key, f.Value)
				}
			}
		}
	}
	o.Metadata.ResourceVersion, o.Metadata.Annotations = "", nil
	if kept != nil {
		o.Metadata.Annotations = kept.AppendJSON(nil, a)
	}
}

// fieldsOf returns the fields of a JSON object in their order, and none for anything else.
func fieldsOf(a *event.Arena, text json.RawMessage) event.Record {
	r, _, _ := event.ParseJSONRecord(a, text)
	return r
}
