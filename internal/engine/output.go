package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// OutputOptions are the parameters that every output takes.
type OutputOptions struct {
	SlowFlush time.Duration `param:"slow_flush_log_threshold" default:"20s" doc:"A flush that takes longer is logged."`

	_ plugin.Unneeded `param:"time_as_integer" doc:"Buffers keep nanoseconds. Only forward has a use for it."`
}

// finishOutput sets up the buffer of an output, and its <secondary>.
func (b *builder) finishOutput(n *node, options OutputOptions, secondaries []*config.Section, in scope) {
	s := n.section
	out, buffered := n.plugin.(plugin.BufferedOutput)
	hasSection := len(s.Named("buffer")) > 0
	n.dispatched = in.dispatched
	n.direct = !buffered || in.dispatched || in.primary != nil || out.Buffering().Traits.Direct && !hasSection
	switch {
	case !buffered && in.dispatched:
		b.report.Errorf(s.Pos, "", "%s cannot take the chunks of another output, since it writes none", n.owner.Type)
	case !buffered && in.primary != nil:
		b.report.Errorf(s.Pos, "", "%s cannot be a secondary output, since it writes no chunks", n.owner.Type)
	case buffered && n.direct && len(secondaries) > 0:
		b.report.Errorf(secondaries[0].Pos, "", "only an output with a buffer of its own can have a <secondary>")
	case len(secondaries) > 1:
		b.report.Errorf(secondaries[1].Pos, "", "an output takes only one <secondary>")
	}
	if !buffered {
		return
	}
	section := out.Buffering()
	n.target = &buffer.Target{Output: out, Encoding: encodingOf(n, section)}
	if n.direct {
		return
	}
	b.checkBufferPath(n, section)
	n.policy = &buffer.Policy{Primary: n.target, Log: n.log, Reject: n.reject, SlowFlush: options.SlowFlush, Buffering: section}
	if len(secondaries) == 1 {
		sub := secondaries[0]
		if sub.Param("@type") == nil {
			sub.Put(&config.Param{Name: "@type", Value: n.owner.Type, Pos: sub.Pos})
		}
		inherited := *section
		inherited.Traits, inherited.Secondary = plugin.Traits{}, true
		if secondary := b.node(plugin.KindOutput, sub, scope{in.label, n.emitsTo, in.pattern + " secondary", &inherited, false}); secondary != nil {
			n.policy.Secondary, secondary.isSecondary = secondary.target, true
		}
	}
}

// dispatchTo lets a [plugin.Dispatcher] send its chunks to its stores.
func (n *node) dispatchTo(stores []*node) {
	dispatcher, ok := n.plugin.(plugin.Dispatcher)
	if !ok || n.policy == nil {
		return
	}
	if encodeAlike(stores) {
		n.target, n.policy.Primary = stores[0].target, stores[0].target
	}
	n.policy.Dispatch = func(ctx context.Context, write func(*buffer.Target) error) error {
		return dispatcher.Dispatch(ctx, func(s plugin.Store) error { return write(s.(store).target) })
	}
}

func encodeAlike(stores []*node) bool {
	differs := func(s *node) bool { return s.target == nil || s.target.Encoding != stores[0].target.Encoding }
	return len(stores) > 0 && !slices.ContainsFunc(stores, differs)
}

// encodingOf names what an output's chunks hold. As in Fluentd, formatted bytes stay as they
// are, while the others follow the configuration that is in force when they are sent.
func encodingOf(n *node, section *plugin.Buffering) string {
	if section.Traits.Formatted {
		return n.owner.Type
	}
	if settings := section.Traits.Encoding; settings != "" {
		return n.owner.Type + "/" + state.Digest(settings + strings.Join(section.Keys, ","))[:12]
	}
	bare := *n.section
	bare.Sections = slices.DeleteFunc(slices.Clone(bare.Sections), func(s *config.Section) bool { return s.Name == "buffer" || s.Name == "secondary" })
	return n.owner.Type + "/" + state.Digest(bare.Fingerprint() + strings.Join(section.Keys, ","))[:12]
}

func (b *builder) checkBufferPath(n *node, section *plugin.Buffering) {
	pos := n.section.PosOf("buffer")
	if section.Path == "" {
		if strings.HasPrefix(section.Type, "file") && section.Traits.FluentdPath == "" && (b.pipeline.system.RootDir == "" || n.owner.ID == "") {
			b.report.Errorf(pos, "add one, or remove @type: the default buffer is durable too", "a file buffer needs a path")
		}
		return
	}
	path, _ := filepath.Abs(section.Path)
	switch first, taken := b.paths[path]; {
	case taken && first == pos && b.worker > 0:
		section.Path = "" // the first worker's copy of this output has it
	case taken:
		b.report.Errorf(pos, "give each output its own", "the buffer path %s is taken at %s", section.Path, first)
	default:
		b.paths[path] = pos
	}
}

// bufferDir returns the folder of n's buffer, and whether the configuration names it.
// Ours lie apart from Fluentd's files, so that neither program trips over the other's.
func (n *node) bufferDir() (dir string, named bool) {
	if n.policy.Path == "" {
		return n.home.dir(state.Buffer), false
	}
	path, _ := filepath.Abs(n.policy.Path)
	parent, name := filepath.Split(path)
	if info, err := os.Stat(path); strings.Contains(name, ".*") || err == nil && !info.IsDir() {
		return filepath.Join(parent, "runnel-"+strings.Replace(name, ".*", "", 1)), true
	}
	return filepath.Join(path, "runnel"), true
}

// fluentdPaths lists where Fluentd would have kept the chunks of n.
func (n *node) fluentdPaths(rootDir string) (paths []string) {
	if n.policy.Path == "" && rootDir != "" && n.owner.ID != "" {
		for worker := 0; ; worker++ {
			dir := filepath.Join(rootDir, fmt.Sprint("worker", worker))
			if _, err := os.Stat(dir); err != nil {
				return paths
			}
			paths = append(paths, filepath.Join(dir, n.owner.ID, "buffer"))
		}
	}
	if path := cmp.Or(n.policy.Path, n.policy.Traits.FluentdPath); path != "" {
		paths = append(paths, path)
	}
	return paths
}
