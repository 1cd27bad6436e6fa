package elasticsearch

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

// The dialects of the action line, named after the versions of Elasticsearch. They are stored in buffer files.
const (
	anyType   = "5" // _type may come from the record; _routing
	namedType = "6" // _type is type_name; _routing
	docType   = "7" // _type is _doc, as also in OpenSearch 1
	noType    = "8" // also 9, and OpenSearch from 2 on
)

func dialectOf(major int, openSearch bool) string {
	switch {
	case openSearch && major >= 2, major >= 8:
		return noType
	case openSearch, major == 7:
		return docType
	case major == 6:
		return namedType
	}
	return anyType
}

// A version is what is known about the server's version.
type version struct {
	config *config
	client *client
	log    *slog.Logger

	current atomic.Value // a dialect
	settled atomic.Bool  // there is no more to ask

	asking   sync.Mutex
	failures int
}

func newVersion(c *config, cl *client, log *slog.Logger) *version {
	v := &version{config: c, client: cl, log: log}
	switch {
	case c.isStream(), c.Version == nil && c.AskVersion:
		v.current.Store(noType)
	case c.Version == nil:
		v.current.Store(dialectOf(1, c.openSearch))
	default:
		v.current.Store(dialectOf(*c.Version, c.openSearch))
	}
	v.settled.Store(!c.AskVersion)
	return v
}

func (v *version) dialect() string { return v.current.Load().(string) }

// learn asks the server for its version. It fails only if no server can be reached:
// one that will not say may still take documents.
func (v *version) learn(ctx context.Context) error {
	if v.settled.Load() {
		return nil
	}
	v.asking.Lock()
	defer v.asking.Unlock()
	if v.settled.Load() {
		return nil
	}
	err := v.ask(ctx)
	if unreachable(err) || ctx.Err() != nil {
		return err
	}
	if err != nil {
		v.log.Warn("the server does not say its version, so one is assumed", "error", err)
		v.failures++
	}
	status := httpclient.Status(err)
	v.settled.Store(err == nil || status != 0 && !httpclient.Transient(status) || v.failures > v.config.VersionRetries)
	return nil
}

func (v *version) ask(ctx context.Context) error {
	const patience, maxAnswer = 30 * time.Second, 64 << 10
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var info struct {
		Version struct{ Number, Distribution string }
	}
	err := v.client.do(ctx, call{hosts: v.config.hosts(), method: http.MethodGet, read: func(r io.Reader) error {
		return json.NewDecoder(io.LimitReader(r, maxAnswer)).Decode(&info)
	}})
	first, _, _ := strings.Cut(info.Version.Number, ".")
	if major, notNumber := strconv.Atoi(first); notNumber == nil {
		// An OpenSearch that hides its name claims to be 7.10.
		v.current.Store(dialectOf(major, v.config.openSearch || info.Version.Distribution == "opensearch"))
		v.log.Debug("found the server", "version", info.Version.Number, "distribution", info.Version.Distribution)
	}
	return err
}

// correct changes the dialect if that is what the server refused a request for, as
// after an upgrade or a wrong assumption, and reports whether it was.
func (v *version) correct(used string, refusal error) bool {
	var better string
	switch {
	case used != noType && refusedWith(refusal, "unknown parameter [_type]"):
		better = noType
	case used < docType && refusedWith(refusal, "unknown parameter [_routing]"):
		better = docType
	case used == noType && v.config.TypeName != "" && !v.config.isStream() && refusedWith(refusal, "type is missing"):
		better = namedType
	default:
		return false
	}
	v.settled.Store(true)
	if v.current.CompareAndSwap(used, better) {
		v.log.Info("the server refuses the form of the actions, so they are rewritten", "for_version", better)
	}
	return true
}
