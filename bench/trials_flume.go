//go:build linux

package main

import "strings"

func agentTrials() []trial {
	const (
		taildir = "type = TAILDIR; a1.sources.r1.positionFile = @DIR@/in.json; a1.sources.r1.filegroups = f; a1.sources.r1.filegroups.f = @DIR@/in/.*log"
		socket  = "; a1.sources.r1.bind = 127.0.0.1; a1.sources.r1.port = @PORT@"
		memory  = "memory; a1.channels.c1.capacity = 100000"
	)
	agent := func(name string, make generator, feed feeder, source, channel string) trial {
		return trial{name: "Flume: " + name, agent: true, make: make, feed: feed, in: stage{fluentd: "a1.sources = r1; a1.channels = c1; a1.sinks = k1; " +
			"a1.sources.r1.channels = c1; a1.sources.r1." + source + "; a1.channels.c1.type = " + channel + "; a1.sinks.k1.channel = c1; a1.sinks.k1.type = file_roll; " +
			"a1.sinks.k1.sink.directory = @DIR@/out; a1.sinks.k1.sink.pathManager.extension = log"}}
	}
	intercepted := func(name, keys string) trial {
		return agent(name, appLine, nil, taildir+"; a1.sources.r1.interceptors = i"+strings.ReplaceAll("; type = "+name+keys, "; ", "; a1.sources.r1.interceptors.i."), memory)
	}
	return []trial{
		agent("TAILDIR", appLine, nil, taildir, memory),
		agent("default capacity", appLine, nil, taildir, "memory"),
		agent("file channel", appLine, nil, taildir, "file; a1.channels.c1.dataDirs = @DIR@/data; a1.channels.c1.checkpointDir = @DIR@/checkpoint"),
		agent("spooldir", appLine, nil, "type = spooldir; a1.sources.r1.spoolDir = @DIR@/in", memory),
		agent("syslogtcp", oldSyslog, connections(4, sendLines), strings.Replace("type = syslogtcp"+socket, "bind", "host", 1), memory),
		agent("http", lines(`{"headers":{"host":"<word>"},"body":"<id> <text>"}`), arrays("/", false), "type = http"+socket, memory),
		intercepted("timestamp", ""),
		intercepted("regex_filter", "; regex = healthz|panic; excludeEvents = true"),
		intercepted("regex_extractor", "; regex = ([A-Z]+) ([a-z]+); serializers = a b; serializers.a.name = level; serializers.b.name = module"),
		intercepted("search_replace", "; searchPattern = [a-z]+[.][a-z]+; replaceString = x"),
	}
}
