package elasticsearch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

// A setup puts templates, policies, aliases and data streams in place ahead of the documents that need them.
type setup struct {
	config *config
	client *client
	log    *slog.Logger

	patterns [numNames]*placeholder.Template
	custom   []*placeholder.Template // the replacements in customize_template
	constant bool                    // no pattern depends on the chunk
	files    map[string][]byte

	mu       sync.Mutex // held while setting up, so that each thing is done once
	done     map[job]bool
	doneFrom time.Time
	refusals int
}

// The names that a setup works with.
const (
	nameOfIndex = iota
	nameOfPrefix
	nameOfTemplate
	nameOfAlias
	nameOfApplication
	nameOfPolicy
	numNames
)

// A job is one thing to set up, with its placeholders filled.
type job struct {
	hosts  string
	names  [numNames]string
	custom string // the replacements, a line each
	index  string // that documents name, if it needs an alias
}

func newSetup(env plugin.Env, c *config, cl *client) (*setup, error) {
	s := &setup{config: c, client: cl, log: env.Log(), constant: true}
	texts := [numNames]string{c.IndexName, c.Prefix, c.TemplateName, c.DeflectorAlias, c.Application, c.PolicyID}
	if c.isStream() {
		texts[nameOfTemplate], texts[nameOfPolicy] = c.StreamTemplate, c.StreamPolicyID
	} else if !c.ILM && !c.Rollover {
		texts = [numNames]string{nameOfTemplate: c.TemplateName}
	}
	for i, text := range texts {
		s.patterns[i] = s.compile(text)
	}
	for _, replacement := range c.Customize {
		s.custom = append(s.custom, s.compile(replacement.Value))
	}
	if c.TemplateName != "" && c.TemplateFile == "" {
		env.Warn("template_name", "has no effect without template_file")
	}
	if c.TemplateName == "" && c.TemplateFile != "" && (!c.isStream() || !c.openSearch) {
		env.Warn("template_file", "has no effect without template_name")
	}
	return s, s.check()
}

func (s *setup) compile(text string) *placeholder.Template {
	t := placeholder.Compile(text, &s.config.Buffer, placeholder.Index)
	s.constant = s.constant && t.IsConstant()
	return t
}

func (s *setup) check() error {
	c := s.config
	var errs []error
	hasPolicy := len(c.Policy.Map(new(event.Arena))) > 0
	if hasPolicy && len(c.Policies) > 0 {
		errs = append(errs, plugin.Invalid("ilm_policies", "cannot be used with ilm_policy"))
	}
	if c.hasTemplate() && c.ILM && c.DeflectorAlias != "" {
		errs = append(errs, plugin.Invalid("deflector_alias", "cannot be used with enable_ilm, which takes the index's name as the alias"))
	}
	if c.hasTemplate() && c.OverwritePolicy && !hasPolicy && len(c.Policies) == 0 {
		errs = append(errs, plugin.Invalid("ilm_policy_overwrite", "needs ilm_policy"))
	}
	if c.SetupRetries < 0 {
		errs = append(errs, plugin.Invalid("max_retry_putting_template", "must not be negative"))
	}
	if c.isStream() && s.patterns[nameOfIndex].IsConstant() {
		errs = append(errs, checkStreamName("data_stream_name", c.StreamName),
			checkStreamName("data_stream_template_name", c.StreamTemplate), checkStreamName("data_stream_ilm_name", c.StreamPolicyID))
	}
	if hasPolicy {
		c.Policies = plugin.Hash{{Name: c.PolicyID, Value: string(c.Policy.AppendJSON(nil, new(event.Arena)))}}
	}
	return errors.Join(errs...)
}

func (c *config) hasTemplate() bool { return c.TemplateName != "" && c.TemplateFile != "" }

func (c *config) rollsOver() bool { return c.hasTemplate() && (c.ILM || c.Rollover) && !c.isStream() }

// needsIndices reports whether the indices that documents name must each get an alias.
func (s *setup) needsIndices() bool {
	return s.config.rollsOver() && s.config.DeflectorAlias == "" && (s.config.Logstash || !s.constant || s.client.eventsChoose)
}

// early does what depends on no event.
func (s *setup) early(ctx context.Context) error {
	if !s.constant || s.client.eventsChoose {
		return nil
	}
	return s.forChunk(ctx, s.config.hosts(), nil)
}

func (s *setup) forChunk(ctx context.Context, hosts string, key *plugin.ChunkKey) error {
	if c := s.config; !c.hasTemplate() && len(c.MoreTemplates) == 0 && !c.isStream() {
		return nil
	}
	return s.forIndex(ctx, hosts, key, "")
}

func (s *setup) forIndex(ctx context.Context, hosts string, key *plugin.ChunkKey, index string) (err error) {
	j := job{hosts: hosts, index: index}
	for i, pattern := range s.patterns {
		if j.names[i], err = pattern.Expand(key, ""); err != nil {
			return err
		}
	}
	for _, pattern := range s.custom {
		text, err := pattern.Expand(key, "")
		if err != nil {
			return err
		}
		j.custom += strings.ToLower(strings.ReplaceAll(text, "\n", "")) + "\n"
	}
	return s.once(ctx, j)
}

func (s *setup) once(ctx context.Context, j job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if forget := s.config.ForgetAfter; s.done == nil || len(s.done) >= maxRemembered || forget != nil && time.Since(s.doneFrom) > *forget {
		s.done, s.doneFrom = map[job]bool{}, time.Now()
	}
	if s.done[j] {
		return nil
	}
	err := s.run(ctx, j)
	if httpclient.Status(err) != 0 && !s.config.InsistOnSetup {
		s.refusals++
		if s.refusals > s.config.SetupRetries {
			s.log.Warn("sending events although setting up failed, as fail_on_putting_template_retry_exceed says", "error", err)
			err = nil
		}
	}
	if err == nil {
		s.done[j] = true
	} else if httpclient.Status(err) == http.StatusBadRequest && (!s.constant || j.index != "") && namesAreInvalid(err) {
		return plugin.Permanent(err) // the events made the name, and must not hold up others
	}
	return err
}

func namesAreInvalid(err error) bool {
	return refusedWith(err, "invalid_index_name") || refusedWith(err, "invalid_alias_name") ||
		refusedWith(err, "invalid_index_template") || refusedWith(err, "must not")
}

func (s *setup) run(ctx context.Context, j job) error {
	c := s.config
	if j.index != "" {
		return s.rollOver(ctx, j)
	}
	var err error
	switch {
	case c.isStream():
		err = s.createStream(ctx, j)
	case c.rollsOver() && !s.needsIndices():
		err = s.rollOver(ctx, j)
	case c.hasTemplate() && !c.rollsOver():
		err = s.installTemplate(ctx, j, j.names[nameOfTemplate], nil)
	}
	for _, more := range c.MoreTemplates {
		if err == nil {
			err = s.putTemplateFile(ctx, j.hosts, more.Name, more.Value, s.files[more.Value], nil)
		}
	}
	return err
}

// exists asks for a thing by its path.
func (s *setup) exists(ctx context.Context, hosts string, path ...string) (bool, error) {
	err := s.client.do(ctx, call{hosts: hosts, method: http.MethodGet, path: path})
	if err == nil || httpclient.Status(err) == http.StatusNotFound {
		return err == nil, nil
	}
	return false, fmt.Errorf("looking for /%s: %w", strings.Join(path, "/"), err)
}

func (s *setup) put(ctx context.Context, hosts string, body []byte, path ...string) error {
	c := call{hosts: hosts, method: http.MethodPut, path: path}
	if body != nil {
		c.body = httpclient.Bytes(body)
	}
	if err := s.client.do(ctx, c); err != nil {
		return fmt.Errorf("creating /%s: %w", strings.Join(path, "/"), err)
	}
	s.log.Info("set up on the server", "path", "/"+strings.Join(path, "/"))
	return nil
}

// ensure puts a thing in place, unless it is there and is not to be overwritten.
func (s *setup) ensure(ctx context.Context, hosts string, overwrite bool, body []byte, path ...string) error {
	if !overwrite {
		if there, err := s.exists(ctx, hosts, path...); there || err != nil {
			return err
		}
	}
	return s.put(ctx, hosts, body, path...)
}
