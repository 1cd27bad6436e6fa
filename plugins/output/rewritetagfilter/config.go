package rewritetagfilter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

// Config is the output's parameters.
type Config struct {
	Rules           []Rule        `section:"rule" doc:"The rules, of which the first that applies gives the new tag. An event that none applies to is dropped."`
	OldRules        []OldRule     `param:"rewriterule,numbered" deprecated:"use a <rule> section" doc:"A <rule> on one line: the key, a pattern without slashes, and the tag. A ! before the pattern inverts it."`
	Capitalize      bool          `param:"capitalize_regex_backreference" doc:"Write $1, $2 and so on with a capital first letter and the rest in lower case."`
	RemovePrefix    *string       `param:"remove_tag_prefix" doc:"A start to take off the tag, with its dot, before the placeholders see it."`
	RemovePattern   *regex.Regexp `param:"remove_tag_regexp" doc:"A pattern whose first match is taken out of the tag before the placeholders see it."`
	HostnameCommand string        `param:"hostname_command" default:"hostname" doc:"A shell command whose output is the value of ${hostname}. The default is not run, since the host's name is known."`
	EmitMode        string        `param:"emit_mode" default:"batch" enum:"batch,record" doc:"Pass the events of a batch on grouped by their new tag, or in their order."`
}

// Prepare puts all rules in Rules, and checks them against each other.
func (c *Config) Prepare(env plugin.Env) error {
	for _, old := range c.OldRules {
		rule := Rule(old)
		rule.compileTag(env, "rewriterule")
		c.Rules = append(c.Rules, rule)
	}
	if c.RemovePrefix != nil && c.RemovePattern != nil {
		return plugin.Invalid("remove_tag_regexp", "cannot be used together with remove_tag_prefix")
	}
	if len(c.Rules) == 0 {
		return errors.New("rewrite_tag_filter needs at least one <rule>")
	}
	for i, r := range c.Rules {
		if slices.ContainsFunc(c.Rules[:i], r.sameTest) {
			return fmt.Errorf("two rules test %s against /%s/, so the later could never apply", r.Key, r.Pattern)
		}
	}
	return nil
}

// A Rule gives a new tag to the events that it applies to.
type Rule struct {
	Key     event.Path    `param:"key,required" doc:"The field to test, as text."`
	Pattern *regex.Regexp `param:"pattern,required" doc:"What to look for. A missing or empty field is passed over, unless the rule is inverted."`
	Tag     string        `param:"tag,required" doc:"The new tag. It may hold $1, $2 and so on, ${tag}, ${tag_parts[n]} and ${hostname}."`
	Label   plugin.Label  `param:"label" doc:"The label to send the event to. Without one, an event whose tag stays the same is dropped."`
	Invert  bool          `param:"invert" doc:"Apply the rule if the pattern does not match."`

	pieces    []piece
	useGroups bool
}

// Prepare compiles the tag.
func (r *Rule) Prepare(env plugin.Env) error {
	r.compileTag(env, "tag")
	return nil
}

func (r *Rule) sameTest(other Rule) bool {
	return r.Key.String() == other.Key.String() && r.Invert == other.Invert &&
		r.Pattern.String() == other.Pattern.String() && r.Pattern.Flags() == other.Pattern.Flags()
}

// An OldRule is a [Rule] in the spelling of the plugin's first version.
type OldRule Rule

// UnmarshalText reads a key, a pattern that may hold blanks, and a tag.
func (r *OldRule) UnmarshalText(text []byte) (err error) {
	const blanks = " \t"
	line := strings.Trim(string(text), blanks)
	keyEnd, tagStart := strings.IndexAny(line, blanks), strings.LastIndexAny(line, blanks)+1
	pattern := strings.Trim(line[max(keyEnd, 0):tagStart], blanks)
	if pattern == "" {
		return fmt.Errorf("%q must be a key, a pattern and a tag, with blanks between them", text)
	}
	r.Tag, r.Invert = line[tagStart:], pattern[0] == '!'
	if len(pattern) > 1 && pattern[0] == '"' && pattern[len(pattern)-1] == '"' {
		pattern = pattern[1 : len(pattern)-1]
	}
	var keyErr error
	r.Key, keyErr = event.ParsePath(line[:keyEnd])
	r.Pattern, err = regex.Compile(strings.TrimPrefix(pattern, "!"), 0)
	return cmp.Or(keyErr, err)
}
