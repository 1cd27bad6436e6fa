package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

const tryHelp = `Puts sample lines through a configuration, or one pattern, and shows each event after every step.
Nothing is written, sent or run. The lines come from a file, from --line or from standard input.

  runnel try -c fluent.conf sample.log
  runnel try -c fluent.conf --tag app.web --line '{"level":"warn"}'
  runnel try -f agent.conf -n agent1 sample.log
  runnel try --pattern '/^(?<level>\w+) (?<message>.*)$/' sample.log
  tail -3 access.log | runnel try --parser nginx

The exit status is 1 if an event failed: if its line does not match, say, or no <match> takes its tag.`

// largestSample keeps a mistaken file from filling the memory.
const largestSample = 16 << 20

// parserFlags describe a parser to try in place of a configuration.
type parserFlags struct {
	pattern, firstLine, parser string
	params                     []string
	java                       bool
}

func (p Program) try(args []string) error {
	var sample engine.Sample
	var one parserFlags
	flags := newFlags(tryHelp)
	locator := declareLocator(flags, args)
	lines := flags.StringArrayP("line", "l", nil, "a sample `line`; may be repeated")
	flags.StringVar(&sample.Source, "source", "", "the source's `id`, type, tag or file:line, if there are several")
	flags.StringVar(&sample.Tag, "tag", "", "the events' `tag`; with several sources and no --source, lines are records in JSON")
	flags.StringVar((*string)(&sample.Label), "label", "", "the `label` that the events enter")
	flags.StringVar(&sample.Path, "path", "", "the `file` that the lines are taken to be from, for a tag with *")
	flags.BoolVar(&sample.Records, "records", false, "each line is a record in JSON, as if the source had parsed it")
	flags.StringVar(&one.pattern, "pattern", "", "try this `regexp` alone")
	flags.StringVar(&one.firstLine, "first-line", "", "with --pattern, the `regexp` of a line that starts a record of several")
	flags.BoolVar(&one.java, "java", false, "read --pattern as Flume does")
	flags.StringVar(&one.parser, "parser", "", "try the parser of this `type` alone")
	flags.StringArrayVar(&one.params, "set", nil, "a parameter of the parser, as `name=value`, such as time_format=%s")
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	if err := one.check(flags); err != nil {
		return err
	}
	show := &traceWriter{out: bufio.NewWriter(os.Stdout), colours: paletteFor(os.Stdout), asJSON: *asJSON, parserOnly: one.isGiven()}
	play := func(s engine.Sample) error { return tryJava(one.pattern, s.Text, show) }
	if !one.java {
		cfg, err := one.configOr(locator)
		if err != nil {
			return err
		}
		rehearsal, err := engine.Rehearse(cfg)
		if err != nil {
			return err
		}
		for _, problem := range cfg.Report.Sorted() {
			fmt.Fprintln(os.Stderr, "warning:", printable(problem.String()))
		}
		play = func(s engine.Sample) error { return tryRehearsal(rehearsal, s, show) }
	}
	if err := readSample(&sample, *lines, flags.Args()); err != nil {
		return err
	}
	if err := play(sample); err != nil {
		return usageError{err}
	}
	return show.finish()
}

func (f *parserFlags) isGiven() bool { return f.pattern != "" || f.parser != "" }

func (f *parserFlags) check(flags *pflag.FlagSet) error {
	switch {
	case f.isGiven() && namesConfiguration(flags):
		return usagef("try takes a configuration, or else --pattern or --parser")
	case f.pattern != "" && f.parser != "":
		return usagef("try takes --pattern or --parser; give a parser its pattern with --set")
	case f.pattern == "" && (f.java || f.firstLine != ""):
		return usagef("--java and --first-line go with --pattern")
	case f.params != nil && !f.isGiven(), f.java && (f.params != nil || f.firstLine != ""):
		return usagef("--set and --first-line go with a parser of Fluentd's")
	}
	return nil
}

// configOr returns a configuration of the parser alone if one is given, and else the user's.
func (f *parserFlags) configOr(l locator) (*engine.Config, error) {
	if !f.isGiven() {
		source, err := l.source(nil)
		if err != nil {
			return nil, err
		}
		return source.Read(), nil
	}
	slashed := func(pattern string) string {
		if strings.HasPrefix(pattern, "/") {
			return pattern
		}
		return "/" + pattern + "/"
	}
	params := []string{"@type=" + f.parser}
	if f.firstLine != "" {
		params = []string{"@type=multiline", "format_firstline=" + slashed(f.firstLine), "format1=" + slashed(f.pattern)}
	} else if f.pattern != "" {
		params = []string{"@type=regexp", "expression=" + f.pattern}
	}
	if i := slices.IndexFunc(f.params, func(p string) bool { return !strings.Contains(p, "=") }); i >= 0 {
		return nil, usagef("--set takes name=value, not %q", f.params[i])
	}
	source := sectionOf("source", "@type=tail", "path=sample", "tag=sample")
	source.Sections = append(source.Sections, sectionOf("parse", append(params, f.params...)...))
	return engine.ConfigOf(source, sectionOf("match", "@type=null")), nil
}

func sectionOf(name string, params ...string) *config.Section {
	s := &config.Section{Name: name}
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		s.Put(&config.Param{Name: name, Value: value})
	}
	return s
}

func readSample(sample *engine.Sample, lines, files []string) error {
	read := func(content io.Reader) (err error) {
		sample.Text, err = io.ReadAll(io.LimitReader(content, largestSample+1))
		if len(sample.Text) > largestSample {
			return usagef("a sample holds at most %d MB; take some lines of it with head", largestSample>>20)
		}
		return err
	}
	switch {
	case len(files) > 1 || len(files) > 0 && lines != nil:
		return usagef("try takes one file of samples, or --line")
	case lines != nil:
		sample.Text = []byte(strings.Join(lines, "\n") + "\n")
		return nil
	case len(files) == 1 && files[0] != "-":
		if sample.Path == "" {
			sample.Path, _ = filepath.Abs(files[0]) // without it, the source makes one up
		}
		return withContent(files[0], io.Discard, read)
	case isTerminal(os.Stdin):
		fmt.Fprintln(os.Stderr, "Type or paste sample lines, then press Ctrl-D.")
		return read(os.Stdin)
	}
	return withContent("-", io.Discard, read)
}

func tryRehearsal(r *engine.Rehearsal, sample engine.Sample, show *traceWriter) error {
	traces, err := r.Play(sample)
	if err != nil {
		return err
	}
	for trace := range traces {
		show.write(trace)
	}
	for _, trace := range r.End() {
		show.write(trace)
	}
	return nil
}

// tryJava makes a field of each group, named by its number, as regex_extractor counts them.
func tryJava(pattern string, text []byte, show *traceWriter) error {
	re, err := regex.CompileJava(pattern)
	if err != nil {
		return fmt.Errorf("--pattern: %w", err)
	}
	number, caps, explainer := 0, make([]int, 2*len(re.Names())), regex.NewExplainer(re.Regexp)
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		number++
		b, text := event.NewBatch(), []byte(strings.TrimRight(line, "\r\n"))
		turn := engine.Turn{Sighting: engine.Sighting{Step: engine.Emitted, Tag: "sample", Time: b.Now()}}
		var record event.Record
		found, err := re.Find(text, 0, caps)
		switch {
		case found:
			for i, name := range re.Names() {
				if caps[2*i] >= 0 {
					record = record.Set(b.Arena, event.NewKey(cmp.Or(name, strconv.Itoa(i))), event.Bytes(text[caps[2*i]:caps[2*i+1]]))
				}
			}
		case err != nil:
			turn.Step, turn.Unparsed, turn.Reason = engine.Failed, text, err.Error()
		default:
			mismatch, _ := explainer.Explain(text)
			turn.Step, turn.Unparsed, turn.Reason = engine.Failed, text, plugin.ErrNoMatch.Error()
			turn.Mismatches = []regex.Mismatch{mismatch}
		}
		turn.Record = record.AppendJSON(nil, b.Arena)
		show.write(engine.Trace{Line: number, Text: text, Turns: []engine.Turn{turn}})
	}
	return nil
}
