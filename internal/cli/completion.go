package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/reference"
	"github.com/runnel-log/runnel/plugin"
)

const completionHelp = `Prints the script that makes a shell complete runnel's commands, flags and plugins.

  source <(runnel completion bash)    in ~/.bashrc
  source <(runnel completion zsh)     in ~/.zshrc, after compinit
  runnel completion fish | source     in ~/.config/fish/config.fish`

// Each script asks the program for the candidates, one a line with its summary after a tab. If there is none, it offers files.
const (
	bashScript = `_runnel() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" completion --for -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _runnel runnel
`
	zshScript = `#compdef runnel
_runnel() {
  local -a candidates
  candidates=(${(f)"$("$words[1]" completion --for -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  candidates=("${(@)candidates/$'\t'/:}")
  if (( $#candidates )); then _describe runnel candidates; else _files; fi
}
if [[ $funcstack[1] == _runnel ]]; then _runnel; else compdef _runnel runnel; fi
`
	fishScript = `function __runnel_candidates
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l candidates ($words[1] completion --for -- $words[2..] "$current" 2>/dev/null)
  if set -q candidates[1]
    printf '%s\n' $candidates
  else
    __fish_complete_path "$current"
  end
end
complete -c runnel -f -a '(__runnel_candidates)'
`
)

func (p Program) completion(args []string) error {
	flags := newFlags(completionHelp)
	asked := flags.Bool("for", false, "list what may complete the last of the words that follow, as the scripts do")
	if err := parse(flags, args); err != nil {
		return err
	}
	if words := flags.Args(); *asked && len(words) > 0 {
		for _, c := range p.candidates(words[:len(words)-1], words[len(words)-1]) {
			if strings.HasPrefix(c.word, words[len(words)-1]) {
				fmt.Printf("%s\t%s\n", c.word, c.summary)
			}
		}
		return nil
	}
	script := map[string]string{"bash": bashScript, "zsh": zshScript, "fish": fishScript}[flags.Arg(0)]
	if script == "" || flags.NArg() > 1 {
		return usagef("completion takes bash, zsh or fish")
	}
	fmt.Print(script)
	return nil
}

type candidate struct{ word, summary string }

func (p Program) candidates(before []string, current string) []candidate {
	c := command{run: p.collect}
	if len(before) > 0 && !strings.HasPrefix(before[0], "-") {
		var err error
		if c, err = findCommand(p.commands(), before[0]); err != nil {
			return nil
		}
	}
	flags := flagsOf(c, before)
	if flag := awaitingValue(flags, before); flag != nil {
		return valuesOf(flag.Name)
	}
	switch {
	case strings.HasPrefix(current, "-"):
		return flagCandidates(flags)
	case len(before) == 0, len(before) == 1 && c.name == "help":
		var all []candidate
		for _, c := range p.commands() {
			all = append(all, candidate{c.name, c.summary})
		}
		return all
	case len(before) == 1:
		return valuesOf(c.name)
	}
	return nil
}

// flagsOf returns a command's flags. Until the words so far tell Fluentd from Flume, it has the long flags of both.
func flagsOf(c command, words []string) *pflag.FlagSet {
	ask := func(args ...string) *pflag.FlagSet {
		if help, ok := errors.AsType[helpRequest](c.run(append([]string{"--help"}, args...))); ok {
			return help.flags
		}
		return newFlags("")
	}
	flags := ask(words...)
	ask("-f").VisitAll(func(f *pflag.Flag) {
		if flags.Lookup(f.Name) == nil && (f.Name == "conf-file" || f.Name == "name") {
			f.Shorthand = ""
			flags.AddFlag(f)
		}
	})
	return flags
}

// awaitingValue returns the flag that the next word is the value of, if there is one.
func awaitingValue(flags *pflag.FlagSet, words []string) *pflag.Flag {
	if len(words) == 0 {
		return nil
	}
	last := words[len(words)-1]
	var flag *pflag.Flag
	if name, isLong := strings.CutPrefix(last, "--"); isLong {
		flag = flags.Lookup(name)
	} else if len(last) == 2 && last[0] == '-' {
		flag = flags.ShorthandLookup(last[1:])
	}
	if flag == nil || flag.NoOptDefVal != "" {
		return nil
	}
	return flag
}

func flagCandidates(flags *pflag.FlagSet) []candidate {
	all := []candidate{{"--help", "describe the command"}}
	flags.VisitAll(func(f *pflag.Flag) {
		if _, usage := pflag.UnquoteUsage(f); !f.Hidden {
			all = append(all, candidate{"--" + f.Name, usage})
		}
	})
	return all
}

// valuesOf returns the words that may follow a command or a flag.
func valuesOf(name string) (all []candidate) {
	kinds := map[string][]plugin.Kind{"plugins": reference.Kinds, "show-plugin-config": reference.Kinds, "parser": {plugin.KindParser}}
	for _, spec := range reference.Documented(kinds[name]...) {
		if !slices.ContainsFunc(all, func(c candidate) bool { return c.word == spec.Name }) {
			all = append(all, candidate{spec.Name, spec.Doc})
		}
	}
	for _, word := range map[string][]string{
		"completion":       {"bash", "zsh", "fish"},
		"dead-letters":     letterActions,
		"at":               engine.TapStages,
		"config-file-type": {"yaml", "guess"},
	}[name] {
		all = append(all, candidate{word: word})
	}
	return all
}
