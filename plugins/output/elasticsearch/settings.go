package elasticsearch

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// The parameters that may differ between chunks or, in elasticsearch_dynamic, between events.
const (
	hostList = iota
	indexName
	logstashPrefix
	dateFormat
	typeName
	pipelineName
	writeOperation
	timeField
	tagField
	idField
	parentField
	routingField
	numSettings
)

func takesPlaceholders(which int) bool { return which <= pipelineName }

// The write operations.
const (
	opIndex  = "index"
	opCreate = "create"
	opUpdate = "update"
	opUpsert = "upsert"
)

// A setting is one such parameter.
type setting struct {
	param   string
	text    string
	byChunk *placeholder.Template // at most one of these two is set
	byEvent *script
}

func (s *setting) varies() bool { return s.byChunk != nil || s.byEvent != nil }

// expand returns the value for a chunk.
func (s *setting) expand(key *plugin.ChunkKey) (string, error) {
	if s.byChunk == nil {
		return s.text, nil
	}
	return s.byChunk.Expand(key, "")
}

func (s *setting) append(dst []byte, key *plugin.ChunkKey, e *event.Event) ([]byte, error) {
	switch {
	case s.byChunk != nil:
		return s.byChunk.Append(dst, key, "")
	case s.byEvent != nil:
		return s.byEvent.append(dst, e)
	}
	return append(dst, s.text...), nil
}

func compileSettings(env plugin.Env, c *config) (settings [numSettings]setting, err error) {
	index, prefix, date := setting{param: "index_name", text: c.IndexName}, c.Prefix, c.DateFormat
	switch {
	case c.isStream():
		index.param = "data_stream_name"
	case c.Logstash:
		index.text = ""
	default:
		prefix, date = "", ""
	}
	settings = [...]setting{
		hostList:       {param: c.hostsParam(), text: c.hosts()},
		indexName:      index,
		logstashPrefix: {param: "logstash_prefix", text: prefix},
		dateFormat:     {param: "logstash_dateformat", text: date},
		typeName:       {param: "type_name", text: c.TypeName},
		pipelineName:   {param: "pipeline", text: c.Pipeline},
		writeOperation: {param: "write_operation", text: c.Operation},
		timeField:      {param: "time_key", text: c.TimeKey},
		tagField:       {param: "tag_key", text: c.TagKey},
		idField:        {param: "id_key", text: c.IDKey},
		parentField:    {param: "parent_key", text: c.ParentKey},
		routingField:   {param: "routing_key", text: c.RoutingKey},
	}
	var errs []error
	for i := range settings {
		if err := settings[i].compile(env, c, i); err != nil {
			errs = append(errs, &plugin.ParamError{Param: settings[i].param, Err: err})
		}
	}
	return settings, errors.Join(errs...)
}

func (s *setting) compile(env plugin.Env, c *config, which int) (err error) {
	guard := placeholder.Text
	switch which {
	case hostList:
		guard = placeholder.URL
	case indexName, logstashPrefix, dateFormat:
		guard = placeholder.Index
	}
	switch {
	case c.dynamic && strings.Contains(s.text, "${"):
		s.byEvent, err = compileScript(env, c, s.text, guard)
		return err
	case c.dynamic, !takesPlaceholders(which), which == hostList && !strings.Contains(s.text, "${"): // a % in a URL is no time
		return new(resolved).set(which, []byte(s.text))
	}
	t := placeholder.Compile(s.text, &c.Buffer, guard)
	if t.UsesChunkID() {
		return errors.New("${chunk_id} cannot be used here; <metadata> adds it to documents")
	}
	if err := t.CheckFilled(); err != nil && which != dateFormat && which != hostList {
		env.Warn(s.param, "%v", err)
	}
	if !t.IsConstant() {
		s.byChunk = t
	}
	return nil
}

// resolved holds the present value of each setting, and what is compiled from it.
type resolved struct {
	texts [numSettings][]byte

	date            *timefmt.Layout
	operation       string
	timeKey, tagKey event.Key
	metaPaths       [3]event.Path // of the id, the parent and the routing
}

func (r *resolved) set(which int, text []byte) (err error) {
	switch which {
	case dateFormat:
		r.date = timefmt.NewLayout(string(text))
	case writeOperation:
		r.operation, err = parseOperation(text)
	case timeField:
		r.timeKey = event.NewKey(string(text))
	case tagField:
		r.tagKey = event.NewKey(string(text))
	case idField, parentField, routingField:
		// Here a dot reaches into an object even without the leading $.
		path := string(text)
		if bytes.ContainsRune(text, '.') && !strings.HasPrefix(path, "$.") && !strings.HasPrefix(path, "$[") {
			path = "$." + path
		}
		r.metaPaths[which-idField], err = event.ParsePath(path)
	}
	r.texts[which] = append(r.texts[which][:0], text...)
	return err
}

func parseOperation(text []byte) (string, error) {
	for _, op := range [...]string{opIndex, opCreate, opUpdate, opUpsert} {
		if string(text) == op {
			return op, nil
		}
	}
	return "", fmt.Errorf("%.40q is not one of index, create, update and upsert", string(text))
}

// destination returns where a chunk goes, unless its actions say otherwise.
func (o *output) destination(key *plugin.ChunkKey) (to destination, err error) {
	if to.hosts, err = o.settings[hostList].expand(key); err == nil && o.isStream() {
		to.index, err = o.settings[indexName].expand(key)
	}
	return destination{to.hosts, strings.ToLower(to.index)}, err
}
