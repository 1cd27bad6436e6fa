package cli

import (
	"os"
	"slices"
)

// calledAs takes on the ways of the program that runnel stands in for. It returns the commands
// that a first word may name, which is nil if there are none, and what to run without one.
func (p Program) calledAs(name string) (commands []command, run func(args []string) error) {
	switch name {
	case "fluent-cat":
		return nil, send
	case "fluent-gem", "td-agent-gem":
		return nil, gem
	case "flume-ng":
		return p.flumeCommands(), p.flumeHelp
	case "td-agent":
		setDefault("FLUENT_CONF", tdAgentConfig)
		setDefault("FLUENT_SOCKET", "/var/run/td-agent/td-agent.sock")
	case "fluentd":
		defaultToFirst("/etc/fluent/fluent.conf", "/etc/fluent/fluentd.conf") // the gem's, and fluent-package's
	default:
		defaultToFirst(runnelConfig)
	}
	return p.commands(), p.collect
}

// setDefault works through the environment, as td-agent's own wrapper does, so that it outlasts a change of the process's name.
func setDefault(variable, value string) {
	if os.Getenv(variable) == "" {
		_ = os.Setenv(variable, value) // the name is valid
	}
}

// defaultToFirst makes the first of the configurations that exists the default.
func defaultToFirst(paths ...string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			setDefault("FLUENT_CONF", path)
			return
		}
	}
}

func (p Program) flumeHelp([]string) error { return p.agent([]string{"--help"}) }

func (p Program) flumeCommands() []command {
	return slices.Concat([]command{
		{name: "help", run: p.flumeHelp},
		{name: "node", run: p.agent},
		{name: "version", run: func([]string) error { return printVersion() }}, // its script passes flags on
		{name: "avro-client", run: func([]string) error {
			return usagef("there is no avro-client; run an agent with a spooldir or exec source and an avro sink")
		}},
	}, p.commands())
}
