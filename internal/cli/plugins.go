package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/reference"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin"
)

const pluginsHelp = `Lists the built-in plugins, or describes one's parameters, with an example.

  runnel plugins
  runnel plugins parser         the plugins of one kind, after any that has this name
  runnel plugins tail
  runnel plugins output:http
  runnel plugins sink:hdfs      Flume's go by their types, and are listed as flume_TYPE
  runnel plugins buffer         the parameters of <buffer>, or of <system>`

// pageWidth is where descriptions wrap.
const pageWidth = 100

func listPlugins(args []string) error {
	flags := newFlags(pluginsHelp)
	asJSON := jsonFlag(flags)
	if err := parse(flags, args); err != nil {
		return err
	}
	if flags.NArg() > 1 {
		return usagef("plugins takes one name, such as %s:%s", flags.Arg(0), flags.Arg(1))
	}
	described, listed, err := findPlugins(flags.Arg(0))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if *asJSON {
		for _, d := range slices.Concat(described, listed) {
			_ = writeJSON(out, d) // the flush reports a failure to write
		}
		return out.Flush()
	}
	page := pluginPage{out, paletteFor(os.Stdout)}
	for _, d := range described {
		page.describe(d)
	}
	page.list(listed)
	return out.Flush()
}

// findPlugins returns the plugins with a name, and those of a kind by that name. Flume's count only where no other has it.
func findPlugins(wanted string) (described, listed []reference.Description, err error) {
	var names []string
	var ofFlume []reference.Description
	all := reference.Settings()
	for _, spec := range reference.Documented(reference.Kinds...) {
		all = append(all, reference.Describe(spec))
	}
	for _, d := range all {
		short := strings.TrimPrefix(d.Name, "flume_")
		names = append(names, d.Name, short, d.Role()+":"+short)
		switch {
		case wanted == d.Name, wanted == string(d.Kind)+":"+d.Name, wanted == fluentdFileName(d), strings.EqualFold(wanted, d.Role()+":"+short):
			described = append(described, d)
		case strings.EqualFold(wanted, short):
			ofFlume = append(ofFlume, d)
		case d.Kind != "" && (wanted == "" || strings.TrimSuffix(wanted, "s") == d.Role()):
			listed = append(listed, d)
		}
	}
	if described == nil {
		described = ofFlume
	}
	if described == nil && listed == nil {
		err = fmt.Errorf("there is no plugin %q; %s", wanted, cmp.Or(suggest.Hint(wanted, names), "runnel plugins lists them"))
	}
	return described, listed, err
}

// fluentdFileName returns the name of a plugin's file in Fluentd, such as in_tail, which its manual goes by.
func fluentdFileName(d reference.Description) string {
	prefix := map[plugin.Kind]string{plugin.KindInput: "in", plugin.KindOutput: "out"}[d.Kind]
	return cmp.Or(prefix, string(d.Kind)) + "_" + d.Name
}

type pluginPage struct {
	out     io.Writer
	colours palette
}

func (p pluginPage) list(all []reference.Description) {
	longest := 0
	for _, d := range all {
		longest = max(longest, len(d.Name))
	}
	for _, flume := range []bool{false, true} {
		for _, d := range all {
			if summary, _, _ := strings.Cut(d.Doc, ". "); d.IsFlume() == flume {
				fmt.Fprintf(p.out, "%-12s %s %s.\n", d.Role(), p.colours.bold(fmt.Sprintf("%-*s", longest, d.Name)), strings.TrimSuffix(summary, "."))
			}
		}
	}
}

func (p pluginPage) describe(d reference.Description) {
	fmt.Fprintln(p.out, p.colours.bold(strings.TrimSpace(d.Name+" "+d.Role())))
	p.wrap("", d.Doc)
	if d.Example != "" {
		fmt.Fprintln(p.out)
		for line := range strings.Lines(d.Example) {
			fmt.Fprint(p.out, "  ", line)
		}
	}
	fmt.Fprintln(p.out)
	p.params("", d.Params)
	fmt.Fprintln(p.out)
}

func (p pluginPage) params(indent string, params []reference.Param) {
	var unneeded []string
	for _, param := range params {
		name := strings.Join(param.Spellings(), ", ")
		if param.Unneeded {
			unneeded = append(unneeded, name)
			continue
		}
		fmt.Fprintf(p.out, "%s%s  %s\n", indent, p.colours.cyan(name), p.colours.dim(printable(strings.Join(traitsOf(param), "; "))))
		p.wrap(indent+"    ", param.Meaning())
		p.params(indent+"    ", param.Params)
	}
	if unneeded != nil {
		p.wrap(indent, "Accepted, with no effect: "+strings.Join(unneeded, ", ")+".")
	}
}

func traitsOf(p reference.Param) []string {
	traits := []string{cmp.Or(strings.Join(p.Values, " | "), p.Type)}
	switch {
	case p.Refused:
		return []string{"refused"}
	case p.Required:
		traits = append(traits, "required")
	case p.Default != "" || p.Defaults != nil:
		traits = append(traits, "default "+p.Default+strings.Join(p.Defaults, ", "))
	}
	if p.IsSection && !strings.HasPrefix(p.Type, "section") {
		traits = append(traits, "see runnel plugins "+p.Type)
	}
	return traits
}

func (p pluginPage) wrap(indent, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+1+len(word) > pageWidth {
			fmt.Fprintln(p.out, indent+line)
			line = ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	if line != "" {
		fmt.Fprintln(p.out, indent+line)
	}
}
