package cli

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/charset"
)

// A locator is the flags that say which configuration a command is about.
type locator interface {
	declare(flags *pflag.FlagSet)
	source(override func(*engine.System)) (engine.Source, error)
}

// declareLocator adds Flume's flags if args name an agent, and else Fluentd's.
func declareLocator(flags *pflag.FlagSet, args []string) locator {
	var l locator = new(sourceFlags)
	if namesAgent(args) {
		l = new(agentFlags)
	}
	l.declare(flags)
	return l
}

// namesAgent reports whether a command line is about a Flume agent.
func namesAgent(args []string) bool {
	takeAnyText := []string{"-l", "--line", "--pattern", "--first-line", "--run"}
	for i, arg := range args {
		isValue := i > 0 && slices.Contains(takeAnyText, args[i-1])
		if !isValue && (strings.HasPrefix(arg, "-f") || strings.HasPrefix(arg, "--conf-file")) {
			return true
		}
	}
	return false
}

// namesConfiguration reports whether the command line says which one is meant.
func namesConfiguration(flags *pflag.FlagSet) bool {
	return flags.Changed("config") || flags.Changed("conf-file")
}

// sourceFlags say where the configuration is.
type sourceFlags struct {
	path, inline, fileType string
	encoding               charset.Charset
}

func (s *sourceFlags) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&s.path, "config", "c", cmp.Or(os.Getenv("FLUENT_CONF"), "/etc/fluent/fluent.conf"), "the configuration `file`; $FLUENT_CONF sets the default")
	flags.StringVarP(&s.inline, "inline-config", "i", "", "`text` to add to the configuration, with \\n for line ends; - reads it from standard input")
	flags.StringVar(&s.fileType, "config-file-type", "guess", "`yaml`, or guess from the file's name")
	flags.Func("conf-encoding", "the `encoding` of the configuration files, if it is not UTF-8", func(name string) error {
		return s.encoding.UnmarshalText([]byte(name))
	})
}

func (s *sourceFlags) source(override func(*engine.System)) (engine.Source, error) {
	source := engine.Source{Path: s.path, Inline: strings.ReplaceAll(s.inline, `\n`, "\n"), Encoding: s.encoding.Codec, Override: override}
	switch s.fileType {
	case "guess":
		source.YAML = fluent.IsYAML(s.path)
	case "yaml", "yml":
		source.YAML = true
	default:
		return source, usagef("--config-file-type is yaml or guess, not %q", s.fileType)
	}
	if isAgentFile(source) {
		return source, usagef("%s is a file of Flume; name it with -f %[1]s -n AGENT", s.path)
	}
	if s.inline == "-" {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return source, err
		}
		source.Inline = string(text)
	}
	return source, nil
}

// isAgentFile recognises a Flume file that was named as if it were Fluentd's, which would find nothing to do in it.
func isAgentFile(source engine.Source) bool {
	if source.YAML || isReadOnce(source.Path) {
		return false
	}
	file, err := os.Open(source.Path)
	if err != nil {
		return false // reading the configuration reports it
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		key, _, assigns := strings.Cut(strings.TrimSpace(lines.Text()), "=")
		switch words := strings.Fields(key); {
		case strings.HasPrefix(key, "<"):
			return false
		case assigns && len(words) == 1 && key[0] != '#' && strings.HasSuffix(words[0], ".channels"):
			return true
		}
	}
	return false
}

// isReadOnce reports whether a file, such as a pipe, would not give its text a second time.
func isReadOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "/dev/stdin" || err == nil && !info.Mode().IsRegular() && path != os.DevNull
}
