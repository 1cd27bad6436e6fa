package elasticsearch

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// createStream sets up a data stream, unless it exists. A template that exists is taken to be complete.
func (s *setup) createStream(ctx context.Context, j job) error {
	c := s.config
	stream, template, policy := strings.ToLower(j.names[nameOfIndex]), strings.ToLower(j.names[nameOfTemplate]), j.names[nameOfPolicy]
	if err := checkStreamName("data_stream_name", stream); err != nil {
		return plugin.Permanent(err)
	}
	if c.hasTemplate() && !c.openSearch {
		if err := s.installTemplate(ctx, j, c.TemplateName, nil); err != nil {
			return err
		}
	}
	streamExists, err := s.exists(ctx, j.hosts, "_data_stream", stream)
	ready := streamExists
	if err == nil && !ready {
		ready, err = s.exists(ctx, j.hosts, c.templateAPI(), template)
	}
	if err == nil && !c.openSearch && (!ready || c.OverwriteStreamPolicy) {
		err = s.ensure(ctx, j.hosts, c.OverwriteStreamPolicy, []byte(cmp.Or(c.StreamPolicy, defaultPolicy)), "_ilm", "policy", policy)
	}
	if refusedWith(err, "no handler found") {
		s.log.Warn("the server has no lifecycle management, so the data stream gets no policy", "data_stream", stream)
		policy, err = "", nil
	}
	if err == nil && !ready {
		err = s.installStreamTemplate(ctx, j, stream, template, policy)
	}
	if err == nil && !streamExists && !c.openSearch {
		if err = s.put(ctx, j.hosts, nil, "_data_stream", stream); refusedWith(err, "resource_already_exists") {
			return nil
		}
	}
	return err
}

func (s *setup) installStreamTemplate(ctx context.Context, j job, stream, name, policy string) error {
	c := s.config
	if c.openSearch && c.TemplateFile != "" {
		return s.installTemplate(ctx, j, name, nil)
	}
	if c.openSearch || c.Wildcard {
		stream += "*"
	}
	body := fmt.Appendf(nil, `{"index_patterns":[%s],"data_stream":{}`, quote(stream))
	if policy != "" {
		body = fmt.Appendf(body, `,"template":{"settings":{"index.lifecycle.name":%s}}`, quote(policy))
	}
	return s.put(ctx, j.hosts, append(body, '}'), "_index_template", name)
}

func checkStreamName(param, name string) error {
	const forbidden, notFirst, maxBytes = `\/*?"<>| ,#:`, "-_+.", 255
	switch {
	case strings.ContainsAny(name, forbidden):
		return plugin.Invalid(param, "%.300q must hold no blank and none of %s", name, strings.ReplaceAll(forbidden, " ", ""))
	case strings.IndexAny(name, notFirst) == 0:
		return plugin.Invalid(param, "%.300q must start with none of %s", name, notFirst)
	case name != strings.ToLower(name):
		return plugin.Invalid(param, "%.300q must be in lower case", name)
	case len(name) > maxBytes:
		return plugin.Invalid(param, "must be at most %d bytes long", maxBytes)
	}
	return nil
}
