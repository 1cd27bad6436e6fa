package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
)

const gemHelp = `Stands in for fluent-gem and td-agent-gem in set-up scripts. runnel's plugins are built in, so nothing is installed.

  fluent-gem install fluent-plugin-s3    succeeds for a gem that is built in, and fails for any other
  fluent-gem list [NAME]                 lists the gems that are built in`

const gemPrefix = "fluent-plugin-"

// builtInGems returns each gem that runnel replaces, with the types of its plugins.
func builtInGems() map[string]string {
	gems := map[string]string{}
	for name, types := range map[string]string{
		"concat":                     "concat",
		"dedot_filter":               "dedot",
		"detect-exceptions":          "detect_exceptions",
		"elasticsearch":              "elasticsearch, elasticsearch_dynamic, elasticsearch_data_stream, elasticsearch_genid",
		"gelf":                       "gelf",
		"gelf-hs":                    "gelf",
		"grafana-loki":               "loki",
		"grok-parser":                "grok, multiline_grok",
		"kafka":                      "kafka, kafka2, kafka_buffered, rdkafka2, kafka_group",
		"kubernetes_metadata_filter": "kubernetes_metadata",
		"multi-format-parser":        "multi_format",
		"opensearch":                 "opensearch, opensearch_data_stream, opensearch_genid",
		"opentelemetry":              "opentelemetry",
		"parser-cri":                 "cri",
		"prometheus":                 "prometheus, prometheus_monitor, prometheus_output_monitor, prometheus_tail_monitor",
		"record-modifier":            "record_modifier",
		"record-reformer":            "record_reformer",
		"rewrite-tag-filter":         "rewrite_tag_filter",
		"route":                      "route",
		"s3":                         "s3",
		"systemd":                    "systemd, systemd_entry",
		"webhdfs":                    "webhdfs",
	} {
		if first, _, _ := strings.Cut(types, ","); isRegistered(first) { // a build may leave some out
			gems[gemPrefix+name] = types
		}
	}
	return gems
}

func isRegistered(name string) bool {
	return slices.ContainsFunc([]plugin.Kind{plugin.KindInput, plugin.KindParser, plugin.KindFilter, plugin.KindOutput}, func(kind plugin.Kind) bool {
		_, found := plugin.Lookup(kind, name)
		return found
	})
}

// isLibrary reports whether a gem is one that scripts install for the sake of those plugins, mostly to pin its version.
func isLibrary(name string) bool {
	const libraries = `fluentd oj gelf ruby-kafka rdkafka snappy extlz4 zstd-ruby aws-sdk-s3 webhdfs systemd-journal typhoeus
		elasticsearch elasticsearch-api elasticsearch-transport elasticsearch-xpack elastic-transport opensearch-ruby`
	return slices.Contains(strings.Fields(libraries), name)
}

func gem(args []string) error {
	switch words := gemWords(args); {
	case len(args) > 0 && (args[0] == "--version" || args[0] == "-v"):
		return printVersion()
	case len(words) == 0 || words[0] == "help" || slices.Contains(args, "--help") || slices.Contains(args, "-h"):
		fmt.Println(gemHelp)
	case words[0] == "install" || words[0] == "i" || words[0] == "update" && len(words) > 1:
		return installGems(words[1:])
	case words[0] == "list":
		return listGems(words[1:], slices.Contains(args, "-i") || slices.Contains(args, "--installed"))
	case words[0] == "update" || words[0] == "uninstall" || words[0] == "cleanup" || words[0] == "sources":
		fmt.Println("runnel uses no gems, so there is nothing to do.")
	default:
		return usagef("runnel uses no gems, and has no %q; only install and list have a meaning", words[0])
	}
	return nil
}

// gemWords returns the arguments that are neither options nor their values. What follows -- is for a compiler.
func gemWords(args []string) (words []string) {
	const withValues = "-v --version -s --source --platform -n --bindir --install-dir -p --http-proxy -P --trust-policy --config-file"
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case slices.Contains(strings.Fields(withValues), arg), arg == "-i" && !slices.Contains(words, "list"):
			i++
		case !strings.HasPrefix(arg, "-"):
			words = append(words, arg)
		}
	}
	return words
}

func installGems(names []string) error {
	if len(names) == 0 {
		return usagef("install takes the name of a gem, such as fluent-plugin-s3")
	}
	gems := builtInGems()
	var missing []string
	for _, name := range names {
		name, _, _ = strings.Cut(name, ":") // a version may follow
		switch {
		case gems[name] != "":
			fmt.Printf("%s is built into runnel (%s), so there is nothing to install.\n", name, gems[name])
		case isLibrary(name):
			fmt.Printf("%s is not needed by runnel, so there is nothing to install.\n", name)
		default:
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	var short []string // the common prefix would make every name seem near
	for _, name := range slices.Sorted(maps.Keys(gems)) {
		short = append(short, strings.TrimPrefix(name, gemPrefix))
	}
	advice := "The command list shows those that are. Others can be written in Go, or reached through exec, exec_filter or forward."
	if nearest := suggest.Nearest(strings.TrimPrefix(missing[0], gemPrefix), short); nearest != "" {
		advice = "Did you mean " + gemPrefix + nearest + "? " + advice
	}
	return fmt.Errorf("cannot install %s: runnel loads no Ruby gems, and this is not built in.\n%s", strings.Join(missing, ", "), advice)
}

// listGems prints the gems whose names hold any of the patterns, or just whether there are any.
func listGems(patterns []string, onlyAsk bool) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(builtInGems())), func(name string) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return strings.Contains(name, strings.Trim(pattern, "^$")) })
	})
	if onlyAsk {
		fmt.Println(len(names) > 0)
		if len(names) == 0 {
			return errReported
		}
		return nil
	}
	for _, name := range names {
		fmt.Printf("%s (%s)\n", name, plugin.Version)
	}
	return nil
}
