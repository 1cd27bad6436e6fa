// Package interceptor is Flume's interceptors, as filters.
package interceptor

import (
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/escape"
)

func init() {
	plugin.RegisterFilter("flume_timestamp", "Flume's interceptor that puts the present time, in milliseconds, into a header.", NewTimestamp)
	plugin.RegisterFilter("flume_host", "Flume's interceptor that puts this host's address or name into a header.", NewHost)
	plugin.RegisterFilter("flume_static", "Flume's interceptor that adds one fixed header.", NewStatic)
	plugin.RegisterFilter("flume_uuid", "Flume's UUIDInterceptor, which puts a random UUID into a header.", NewUUID)
	plugin.RegisterFilter("flume_remove_header", "Flume's interceptor that removes headers by name or pattern.", NewRemoveHeader)
	plugin.RegisterFilter("flume_regex_filter", "Flume's interceptor that keeps or drops events by their body.", NewRegexFilter)
	plugin.RegisterFilter("flume_regex_extractor", "Flume's interceptor that copies parts of the body into headers.", NewRegexExtractor)
	plugin.RegisterFilter("flume_search_replace", "Flume's interceptor that replaces every match in the body.", NewSearchReplace)
}

// Preserve holds the parameter of every interceptor that sets one header.
type Preserve struct {
	PreserveExisting flume.Bool `param:"preserveExisting" default:"false" doc:"Leave an event alone if it has the header."`
}

// A setter gives the events of a batch one header, unless its value is nil.
type setter struct {
	Preserve
	name  event.Key
	value func(b *event.Batch) event.Value
}

func (s setter) Filter(_ plugin.Flow, b *event.Batch) {
	if value := s.value(b); !value.IsNil() {
		flume.SetHeaderOfAll(b.Events, s.name, value, bool(s.PreserveExisting))
	}
}

// TimestampConfig holds the parameters.
type TimestampConfig struct {
	Header event.Key `param:"headerName" default:"timestamp" doc:"The header to set."`
	Preserve
}

// NewTimestamp returns the interceptor.
func NewTimestamp(_ plugin.Env, c TimestampConfig) (plugin.Filter, error) {
	return setter{c.Preserve, c.Header, func(b *event.Batch) event.Value { return flume.Number(b.Arena, flume.MillisOf(b.Now())) }}, nil
}

// HostConfig holds the parameters.
type HostConfig struct {
	Header event.Key  `param:"hostHeader" default:"host" doc:"The header to set."`
	UseIP  flume.Bool `param:"useIP" default:"true" doc:"Use the address that the host's name resolves to, rather than that address's name."`
	Preserve
}

// NewHost returns the interceptor. The host is looked up for the first event, so that nothing waits for DNS at the start.
func NewHost(env plugin.Env, c HostConfig) (plugin.Filter, error) {
	lookUp := escape.CanonicalHostName
	if c.UseIP {
		lookUp = escape.HostAddress
	}
	host := sync.OnceValue(func() event.Value { return hostValue(lookUp(), env.Log()) })
	return setter{c.Preserve, c.Header, func(*event.Batch) event.Value { return host() }}, nil
}

func hostValue(host string, log *slog.Logger) event.Value {
	if host == "" {
		log.Warn("this host's name resolves to no address, so the header is not set", "name", escape.HostName())
		return event.Value{}
	}
	return event.String(host)
}

// StaticConfig holds the parameters.
type StaticConfig struct {
	Key      event.Key `param:"key" default:"key" doc:"The header to set."`
	Value    string    `param:"value" default:"value" doc:"Its text."`
	Preserve `defaults:"preserveExisting=true"`
}

// NewStatic returns the interceptor.
func NewStatic(_ plugin.Env, c StaticConfig) (plugin.Filter, error) {
	value := event.String(c.Value)
	return setter{c.Preserve, c.Key, func(*event.Batch) event.Value { return value }}, nil
}

// UUIDConfig holds the parameters.
type UUIDConfig struct {
	Header   event.Key `param:"headerName" default:"id" doc:"The header to set."`
	Prefix   string    `param:"prefix" doc:"Text to put before the UUID."`
	Preserve `defaults:"preserveExisting=true"`
}

// NewUUID returns the interceptor.
func NewUUID(_ plugin.Env, c UUIDConfig) (plugin.Filter, error) {
	return perEvent(func(e *event.Event) error {
		if _, has := flume.Header(e, c.Header); !has || !bool(c.PreserveExisting) {
			flume.SetHeader(e, c.Header, newUUID(e.Arena(), c.Prefix))
		}
		return nil
	}), nil
}

func newUUID(a *event.Arena, prefix string) event.Value {
	id := a.Alloc(16)
	rand.Read(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4
	text := hex.AppendEncode(append(a.Scratch(), prefix...), id[:4])
	for _, part := range [][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		text = hex.AppendEncode(append(text, '-'), part)
	}
	return event.Bytes(a.Keep(text))
}

// RemoveHeaderConfig holds the parameters.
type RemoveHeaderConfig struct {
	WithName  string      `param:"withName" doc:"One header to remove."`
	FromList  string      `param:"fromList" doc:"Several headers to remove."`
	Separator *regex.Java `param:"fromListSeparator" default:"\\s*,\\s*" doc:"What stands between the names in fromList."`
	Matching  *regex.Java `param:"matching" doc:"Remove the headers whose whole name matches this."`
}

// NewRemoveHeader returns the interceptor.
func NewRemoveHeader(_ plugin.Env, c RemoveHeaderConfig) (plugin.Filter, error) {
	names, from := []string{c.WithName}, 0
	err := eachMatch(c.Separator, []byte(c.FromList), make([]int, 2*len(c.Separator.Names())), func(caps []int) {
		names = append(names, c.FromList[from:caps[0]])
		from = caps[1]
	})
	if err != nil {
		return nil, &plugin.ParamError{Param: "fromListSeparator", Err: err}
	}
	names = slices.DeleteFunc(append(names, c.FromList[from:]), func(name string) bool { return name == "" })
	return perEvent(func(e *event.Event) error {
		headers := flume.Headers(e)
		kept := e.Arena().Record(len(headers))
		for _, header := range headers {
			unwanted := slices.ContainsFunc(names, func(name string) bool { return name == string(header.Key.Bytes()) })
			if !unwanted && c.Matching != nil {
				var err error
				if unwanted, err = c.Matching.MatchWhole(header.Key.Bytes()); err != nil {
					return err
				}
			}
			if !unwanted {
				kept = kept.Add(e.Arena(), header.Key, header.Value)
			}
		}
		flume.SetHeaders(e, kept)
		return nil
	}), nil
}

// perEvent is a filter that looks at one event at a time. An error fails that event, which it must not have changed.
type perEvent func(e *event.Event) error

func (intercept perEvent) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		if err := intercept(&b.Events[i]); err != nil {
			b.Events[i].Fail(err)
		}
	}
}
