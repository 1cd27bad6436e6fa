package elasticsearch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
)

const defaultPolicy = `{"policy":{"phases":{"hot":{"actions":{"rollover":{"max_size":"50gb","max_age":"30d"}}}}}}`

func (s *setup) readFiles() error {
	c := s.config
	s.files = map[string][]byte{}
	var errs []error
	read := func(path string, final bool) {
		text, err := os.ReadFile(path)
		s.files[path] = bytes.TrimPrefix(text, []byte("\ufeff"))
		if err == nil && final {
			_, err = parseTemplate(new(event.Arena), path, s.files[path])
		}
		errs = append(errs, err)
	}
	if c.hasTemplate() || c.TemplateFile != "" && c.isStream() && c.openSearch {
		read(c.TemplateFile, len(c.Customize) == 0)
	}
	for _, more := range c.MoreTemplates {
		read(more.Value, true)
	}
	return errors.Join(errs...)
}

func parseTemplate(a *event.Arena, path string, text []byte) (event.Record, error) {
	template, _, err := event.ParseJSONRecord(a, text)
	if err != nil { // Fluentd drops line ends first, so a string may have been wrapped
		template, _, _ = event.ParseJSONRecord(a, slices.DeleteFunc(slices.Clone(text), func(c byte) bool { return c == '\n' || c == '\r' }))
	}
	if template == nil {
		return nil, fmt.Errorf("the template %s: %w", path, cmp.Or(err, errors.New("it is not a JSON object")))
	}
	return template, nil
}

func (c *config) templateAPI() string {
	if c.Legacy {
		return "_template"
	}
	return "_index_template"
}

// An amendment changes a template before it is installed.
type amendment func(*event.Arena, event.Record) event.Record

// installTemplate installs template_file, customised for j.
func (s *setup) installTemplate(ctx context.Context, j job, name string, amend amendment) error {
	text, replacements := s.files[s.config.TemplateFile], strings.Split(j.custom, "\n")
	for i, pair := range s.config.Customize {
		text = bytes.ReplaceAll(text, []byte(pair.Name), []byte(replacements[i]))
	}
	return s.putTemplateFile(ctx, j.hosts, name, s.config.TemplateFile, text, amend)
}

func (s *setup) putTemplateFile(ctx context.Context, hosts, name, path string, text []byte, amend amendment) error {
	a := new(event.Arena)
	template, err := parseTemplate(a, path, text)
	if err != nil {
		return err
	}
	if amend != nil {
		template = amend(a, template)
	}
	return s.ensure(ctx, hosts, s.config.Overwrite, template.AppendJSON(nil, a), s.config.templateAPI(), name)
}

// rollOver installs the template and any policy, then the first index behind the alias that documents name.
func (s *setup) rollOver(ctx context.Context, j job) error {
	c := s.config
	application := strings.ToLower(j.names[nameOfApplication])
	base := strings.ToLower(j.names[nameOfIndex])
	alias := cmp.Or(j.names[nameOfAlias], j.index, base)
	first := base + c.IndexSeparator + application
	if c.Logstash && j.index != "" {
		prefix := strings.ToLower(j.names[nameOfPrefix] + c.PrefixSeparator)
		if date, dated := strings.CutPrefix(j.index, prefix); dated {
			base = prefix + application + c.PrefixSeparator + date
		} else {
			base = j.index
		}
	}
	if c.Logstash {
		first = base
	} else if c.IndexDatePattern != "" {
		first += "-{" + c.IndexDatePattern + "}"
	}

	name, amend := j.names[nameOfTemplate], amendment(nil)
	if c.ILM {
		policy, stated := c.policyNamed(j.names[nameOfPolicy])
		if err := s.ensure(ctx, j.hosts, stated && c.OverwritePolicy, []byte(policy), "_ilm", "policy", j.names[nameOfPolicy]); err != nil {
			return err
		}
		name, amend = alias, c.withLifecycle(base, alias, j.names[nameOfPolicy])
	}
	if err := s.installTemplate(ctx, j, name, amend); err != nil {
		return err
	}
	return s.createAlias(ctx, j.hosts, alias, "<"+first+"-000001>")
}

func (c *config) policyNamed(name string) (policy string, stated bool) {
	for _, p := range c.Policies {
		if p.Name == name || len(c.Policies) == 1 && p.Name == c.PolicyID {
			return p.Value, true
		}
	}
	return defaultPolicy, false
}

func (s *setup) createAlias(ctx context.Context, hosts, alias, index string) error {
	const writes = `{"is_write_index":true}`
	if there, err := s.exists(ctx, hosts, "_alias", alias); there || err != nil {
		return err
	}
	err := s.put(ctx, hosts, fmt.Appendf(nil, `{"aliases":{%s:%s}}`, quote(alias), writes), index)
	if refusedWith(err, "resource_already_exists") {
		return s.put(ctx, hosts, []byte(writes), index, "_alias", alias)
	}
	return err
}

// withLifecycle aims a template at the indices that start with base, and puts them under a policy.
func (c *config) withLifecycle(base, alias, policy string) amendment {
	return func(a *event.Arena, template event.Record) event.Record {
		innerKey, settingsKey := event.NewKey("template"), event.NewKey("settings")
		addSettings := func(parent event.Record) event.Record {
			settings, _ := parent.Get(settingsKey)
			return parent.With(a, settingsKey, event.Map(settings.Map(a).Clone(a).
				Set(a, event.NewKey("index.lifecycle.name"), event.String(policy)).
				Set(a, event.NewKey("index.lifecycle.rollover_alias"), event.String(alias))))
		}
		template = template.Set(a, event.NewKey("index_patterns"), event.String(base+c.IndexSeparator+"*"))
		rankKey, rank := event.NewKey("priority"), int64(100)
		if c.Legacy {
			rankKey, rank = event.NewKey("order"), 50
			template = addSettings(template.Delete(innerKey))
		} else {
			inner, _ := template.Get(innerKey)
			template = template.Set(a, innerKey, event.Map(addSettings(inner.Map(a).Clone(a))))
		}
		if stated, _ := template.Get(rankKey); stated.Truthy() {
			rank = stated.ToInt(a).Int()
		}
		// The more specific the pattern, the higher it ranks.
		return template.Set(a, rankKey, event.Int(rank+1+int64(strings.Count(base, c.IndexSeparator))))
	}
}

func quote(text string) []byte { return event.AppendJSONString(nil, []byte(text)) }
