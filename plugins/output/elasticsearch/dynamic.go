package elasticsearch

import (
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/ruby"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

const dynamicParams = "host, hosts, index_name, logstash_prefix, logstash_dateformat, type_name, " +
	"write_operation, time_key, tag_key, id_key, parent_key and routing_key"

// A script is a parameter of elasticsearch_dynamic that has Ruby in it.
type script struct {
	program *ruby.Program
	pieces  []piece
	tail    string
}

// A piece is an expression with the text before it. Each is evaluated alone, so that its value can be guarded.
type piece struct {
	before string
	source string
	code   *ruby.Expression
	guard  placeholder.Guard
}

func compileScript(env plugin.Env, c *config, text string, guard placeholder.Guard) (*script, error) {
	s := &script{program: ruby.NewProgram(ruby.Scope{Hostname: env.System().Hostname, EventTime: true})}
	if err := s.program.Prepare(c.instanceVariables()); err != nil {
		return nil, err
	}
	for {
		before, rest, _ := strings.Cut(text, "${")
		source, rest, found := strings.Cut(rest, "}")
		if !found {
			s.tail = text
			return s, nil
		}
		p := piece{before: before, source: source, guard: guard}
		if !strings.Contains(source, "record") && !strings.Contains(source, "tag") {
			p.guard = placeholder.Text // no event has a say, as in ${ENV['HOSTS']}
		}
		if c.delimiter != "." {
			source = strings.ReplaceAll(source, "tag_parts[", "tag.split(@delimiter)[")
		}
		var err error
		if p.code, err = s.program.Template("${"+source+"}", true); err != nil {
			return nil, err
		}
		s.pieces = append(s.pieces, p)
		text = rest
	}
}

// instanceVariables returns Ruby that sets the parameters which scripts read, as in strftime(@logstash_dateformat).
func (c *config) instanceVariables() (source string) {
	quoter := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range map[string]string{
		"logstash_dateformat": c.DateFormat, "logstash_prefix": c.Prefix, "logstash_prefix_separator": c.PrefixSeparator, "delimiter": c.delimiter,
	} {
		source += "@" + name + " = '" + quoter.Replace(value) + "'\n"
	}
	return source
}

func (s *script) append(dst []byte, e *event.Event) ([]byte, error) {
	run := s.program.Begin(e)
	for i := range s.pieces {
		p := &s.pieces[i]
		v, err := run.Value(p.code)
		if err != nil {
			return dst, err
		}
		if v.Kind() != event.KindString {
			return dst, fmt.Errorf("${%s} gives %v, not a string", p.source, v.Kind())
		}
		if dst, err = p.guard.Append(append(dst, p.before...), e.Arena().Intern(v.Bytes())); err != nil {
			return dst, fmt.Errorf("cannot fill ${%s}: %w", p.source, err)
		}
	}
	return append(dst, s.tail...), nil
}
