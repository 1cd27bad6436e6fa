//go:build linux

package main

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/avro"
)

// An agentTrial is the agent a1. What it leaves out is TAILDIR, a roomy memory channel and file_roll.
type agentTrial struct {
	name string
	make generator
	feed feeder
	// The keys of the source r1, the channel c1 and the sink k1, and any whole lines. A semicolon and a blank end each.
	source, channel, sink, more string
}

const (
	taildirKeys  = "type = TAILDIR; positionFile = @DIR@/in.json; filegroups = f; filegroups.f = @DIR@/in/.*log"
	roomyKeys    = "type = memory; capacity = 100000"
	fileRollKeys = "type = file_roll; sink.directory = @DIR@/out; sink.pathManager.extension = log"
	socketKeys   = "; bind = 127.0.0.1; port = @PORT@"
)

// under puts a prefix before each of the keys.
func under(prefix, keys string) string {
	return prefix + strings.ReplaceAll(keys, "; ", "; "+prefix) + "; "
}

func (a agentTrial) trial() trial {
	file := "a1.sources = r1; a1.channels = c1; a1.sinks = k1; " +
		under("a1.sources.r1.", "channels = c1; "+cmp.Or(a.source, taildirKeys)) +
		under("a1.channels.c1.", cmp.Or(a.channel, roomyKeys)) +
		under("a1.sinks.k1.", "channel = c1; "+cmp.Or(a.sink, fileRollKeys)) + a.more
	t := trial{name: "Flume: " + a.name, agent: true, make: a.make, feed: a.feed, in: stage{fluentd: file}}
	if t.make == nil {
		t.make = appLine
	}
	return t
}

func agentTrials() (trials []trial) {
	const syslog = "; host = 127.0.0.1; port = @PORT@"
	intercepted := func(name, keys string) agentTrial {
		return agentTrial{name: name, more: "a1.sources.r1.interceptors = i; " + under("a1.sources.r1.interceptors.i.", "type = "+name+keys)}
	}
	secondSink := func(channel string) string {
		return "a1.sinks = k1 k2; " + under("a1.sinks.k2.", "channel = "+channel+"; sink.pathManager.prefix = second; "+fileRollKeys)
	}
	secondChannel := "a1.channels = c1 c2; " + under("a1.channels.c2.", roomyKeys) + secondSink("c2")
	selected := func(name, keys string) agentTrial {
		return agentTrial{name: name, source: taildirKeys + "; channels = c1 c2; selector.type = " + name + keys, more: secondChannel}
	}
	for _, a := range []agentTrial{
		{name: "TAILDIR"},
		{name: "default capacity", channel: "type = memory"},
		{name: "file channel", channel: "type = file; dataDirs = @DIR@/data; checkpointDir = @DIR@/checkpoint"},
		{name: "load_balance", more: secondSink("c1") + "a1.sinkgroups = g; " + under("a1.sinkgroups.g.", "sinks = k1 k2; processor.type = load_balance")},
		{name: "spooldir", source: "type = spooldir; spoolDir = @DIR@/in"},
		{name: "syslogtcp", make: oldSyslog, feed: connections(4, sendLines), source: "type = syslogtcp" + syslog},
		{name: "syslogtcp, default capacity", make: oldSyslog, feed: connections(4, sendLines), source: "type = syslogtcp" + syslog, channel: "type = memory"},
		{name: "multiport_syslogtcp", make: oldSyslog, feed: connections(4, sendLines), source: "type = multiport_syslogtcp; host = 127.0.0.1; ports = @PORT@"},
		{name: "http", make: lines(`{"headers":{"host":"<word>"},"body":"<id> <text>"}`), feed: arrays("/", false), source: "type = http" + socketKeys},
		{name: "netcat", feed: connections(4, sendAnsweredLines), source: "type = netcat" + socketKeys},
		{name: "avro source", feed: connections(4, sendAvro), source: "type = avro" + socketKeys},
		{name: "avro sink and source", sink: "type = avro; hostname = 127.0.0.1; port = @PORT@",
			more: secondChannel + "a1.sources = r1 r2; " + under("a1.sources.r2.", "channels = c2; type = avro"+socketKeys)},
		{name: "header_and_text", source: taildirKeys + "; fileHeader = true; byteOffsetHeader = true", sink: fileRollKeys + "; sink.serializer = header_and_text"},
		intercepted("timestamp", ""),
		intercepted("static", ""),
		intercepted("uuid", ""),
		{name: "remove_header", source: taildirKeys + "; fileHeader = true; interceptors = i; interceptors.i.type = remove_header; interceptors.i.matching = f.*"},
		intercepted("regex_filter", "; regex = healthz|panic; excludeEvents = true"),
		intercepted("regex_extractor", "; regex = ([A-Z]+) ([a-z]+); serializers = a b; serializers.a.name = level; serializers.b.name = module"),
		intercepted("search_replace", "; searchPattern = [a-z]+[.][a-z]+; replaceString = x"),
		selected("multiplexing", "; headers.f.kind = web; selector.header = kind; selector.mapping.web = c2; selector.default = c1"),
		selected("load_balancing", ""),
	} {
		trials = append(trials, a.trial())
	}
	return trials
}

// sendAnsweredLines sends lines without waiting, and reads an OK for each.
func sendAnsweredLines(conn net.Conn, events [][]byte) error {
	sent := make(chan error, 1)
	go func() { sent <- sendLines(conn, events) }()
	if _, err := io.CopyN(io.Discard, conn, int64(len(events)*len("OK\n"))); err != nil {
		return err
	}
	return <-sent
}

// sendAvro makes calls of 100 events, as Flume's sink does, and waits for each answer.
func sendAvro(conn net.Conn, events [][]byte) error {
	answers, serial := avro.FrameReader{From: bufio.NewReader(conn), Limit: avro.MaxMessage}, uint32(0)
	for batch := range slices.Chunk(events, 100) {
		var encoded []byte
		for _, line := range batch {
			encoded = avro.AppendEvent(encoded, nil, nil, line[:len(line)-1])
		}
		serial++
		if _, err := conn.Write(avro.AppendBatch(nil, serial, serial == 1, len(batch), encoded)); err != nil {
			return err
		}
		if _, err := answers.Next(); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, &answers); err != nil {
			return err
		}
	}
	return nil
}
