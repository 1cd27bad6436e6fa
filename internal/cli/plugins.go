package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/runnel-log/runnel/internal/reference"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
)

const pluginsHelp = `Lists the built-in plugins, or describes one's parameters.

  runnel plugins
  runnel plugins tail
  runnel plugins output:http`

func listPlugins(args []string) error {
	flags := newFlags(pluginsHelp)
	if err := parse(flags, args); err != nil {
		return err
	}
	wanted, found := flags.Arg(0), false
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	var names []string
	for _, kind := range reference.Kinds {
		for _, spec := range plugin.All(kind) {
			switch fullName := string(kind) + ":" + spec.Name; {
			case spec.Doc == "":
			case wanted == "":
				fmt.Fprintf(table, "%s\t%s\t%s\n", kind, spec.Name, spec.Doc)
			case wanted == spec.Name, wanted == fullName:
				fmt.Print(reference.Plugin(spec))
				found = true
			default:
				names = append(names, spec.Name, fullName)
			}
		}
	}
	if wanted != "" && !found {
		return fmt.Errorf("there is no plugin %q; %s", wanted, cmp.Or(suggest.Hint(wanted, names), "runnel plugins lists them"))
	}
	return table.Flush()
}

const sample = `
# Events posted to http://127.0.0.1:8888/TAG, or sent by a fluent logger, are printed.
<source>
  @type http
  bind 127.0.0.1
  port 8888
</source>

<source>
  @type forward
  bind 127.0.0.1
</source>

<match **>
  @type stdout
</match>
`

func writeSample(folder string) error {
	path := filepath.Join(folder, "fluent.conf")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.TrimPrefix(sample, "\n"))
	if err = errors.Join(err, file.Close()); err == nil {
		fmt.Println("Installed " + path + ".")
	}
	return err
}
