package kubernetesmetadata

import (
	"encoding/json"
	"strings"

	"github.com/runnel-log/runnel/event"
)

const (
	dockerField     = "docker"
	kubernetesField = "kubernetes"
)

// A stamp is the fields that a container's events get. They are kept as JSON, which most outputs only copy.
type stamp struct {
	facts
	fields event.Record
}

// facts are all that a container's stamp depends on.
type facts struct {
	pod, namespace answer
	// predates says that the event is older than the namespace of its name, and so came from an earlier one.
	predates bool
}

func (c *Config) newStamp(a *event.Arena, of *container, known facts) *stamp {
	r, dockerID := fields{arena: a}, of.dockerID
	r.text("container_name", of.name)
	r.text("namespace_name", of.pod.namespace)
	r.text("pod_name", of.pod.pod)
	switch pod := known.pod.object; {
	case pod != nil:
		for _, status := range pod.Status.Containers {
			if status.Name == of.name && !c.SkipContainer {
				r.text("container_image", status.Image)
				r.text("container_image_id", status.ImageID)
				if id := status.id(); id != "" {
					dockerID = id
				}
			}
		}
		c.describePod(&r, pod)
	case known.pod.absent && known.namespace.object != nil && !known.predates:
		r.text("pod_id", of.id)
	case known.pod.absent && known.namespace.absent && c.AllowOrphans:
		r.text("orphaned_namespace", of.pod.namespace)
		r.text("namespace_name", c.OrphanName)
		r.text("namespace_id", c.OrphanID)
	}
	if namespace := known.namespace.object; namespace != nil {
		c.describeNamespace(&r, namespace)
	}
	s := &stamp{facts: known}
	if dockerID != "" {
		docker := fields{arena: a}
		docker.text("container_id", dockerID)
		s.fields = append(s.fields, docker.frozen(dockerField))
	}
	s.fields = append(s.fields, r.frozen(kubernetesField))
	return s
}

func (c *Config) describePod(r *fields, pod *object) {
	r.text("pod_id", pod.Metadata.UID)
	r.text("pod_ip", pod.Status.PodIP)
	r.text("host", pod.Spec.NodeName)
	if c.IncludeOwners {
		var owners []event.Value
		for _, o := range pod.Metadata.Owners {
			owner := fields{arena: r.arena}
			owner.text("kind", o.Kind)
			owner.text("name", o.Name)
			owners = append(owners, event.Map(owner.record))
		}
		r.set("ownerrefs", event.Array(owners))
	}
	if !c.SkipLabels && !c.SkipPodLabels {
		r.object("labels", pod.Metadata.Labels, c.respell)
	}
	r.object("annotations", pod.Metadata.Annotations, c.respell)
	if !c.SkipMasterURL {
		r.text("master_url", c.shownURL)
	}
}

func (c *Config) describeNamespace(r *fields, namespace *object) {
	r.text("namespace_id", namespace.Metadata.UID)
	if !c.SkipLabels && !c.SkipNamespaceLabels {
		r.object("namespace_labels", namespace.Metadata.Labels, c.respell)
	}
	r.object("namespace_annotations", namespace.Metadata.Annotations, c.respell)
}

// fields builds a record without empty texts or objects.
type fields struct {
	arena  *event.Arena
	record event.Record
}

func (f *fields) set(name string, v event.Value) {
	f.record = f.record.Set(f.arena, event.NewKey(name), v)
}

func (f *fields) text(name, text string) {
	if text != "" {
		f.set(name, event.String(text))
	}
}

func (f *fields) object(name string, text json.RawMessage, respell *strings.Replacer) {
	r := fieldsOf(f.arena, text)
	for i := range r {
		r[i].Key = event.NewKey(respell.Replace(r[i].Key.String()))
	}
	if len(r) > 0 {
		f.set(name, event.Map(r.Dedupe()))
	}
}

// frozen returns the record as a field that outlives the arena, and stays encoded until something looks inside.
func (f *fields) frozen(name string) event.Field {
	text := event.Record{{Value: event.Map(f.record)}}.AppendJSON(nil, f.arena)
	outer, _, err := event.ParseJSONRecord(f.arena, text)
	if err == nil && outer[0].Value.Encoded() != nil && &outer[0].Value.Encoded()[0] == &text[len(`{"":`)] {
		return event.Field{Key: event.NewKey(name), Value: outer[0].Value}
	}
	return event.Field{Key: event.NewKey(name), Value: event.Map(f.record).Clone(new(event.Arena))} // the decoder did not leave it as it was
}
