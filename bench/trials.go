//go:build linux

package main

import "strings"

var dataTrials = []trial{
	{name: "20-byte lines", make: lines("<id> ok <n>")},
	{name: "64 KB lines", make: lines("<id>" + strings.Repeat(" <text>", 830)), out: toHTTP},
	{name: "200 fields", make: lines(wideRecord(200)), in: tailedJSON, out: toHTTP},
	{name: "200 fields, Forward", make: lines(wideRecord(200)), in: tailedJSON},
	{name: "nested 20 deep", make: lines(strings.Repeat(`{"<word>":`, 20) + `"<id>"` + strings.Repeat(`,"n":[<n>]}`, 10) + strings.Repeat("}", 10)), in: tailedJSON},
	{name: "JSON with blanks", make: lines(`{"id": "<id>", "user": {"name": "<word>", "ids": [<n>, <n>]}, "message": "<text>", "took": <n>.50}`), in: tailedJSON, out: toHTTP},
	{name: "Chinese text", make: lines(`{"id":"<id>","message":"` + strings.Repeat("订单<n>支付失败，正在重试。", 8) + `"}`), in: tailedJSON, out: toHTTP},
	{name: "Chinese lines", make: lines("<id> " + strings.Repeat("订单<n>支付失败，正在重试。", 8)), out: toHTTP},
	{name: "many escapes", make: lines(`{"id":"<id>","log":"` + strings.Repeat(`{\"<word>\":\"C:\\\\<word>\\n\"}\t\u00e9`, 8) + `"}`), in: tailedJSON, out: toHTTP},
	{name: "unmatched lines", make: appLine, in: stage{
		strings.Replace(tailed("@type nginx", "").fluentd, "tag ", "emit_unmatched_lines true; tag ", 1), tailed("", "nginx").fluentBit,
	}},
	{name: "10,000 files", make: appLine, feed: files(10_000)},
	{name: "100 events a second", make: appLine, feed: trickle, events: 500},
}

var routingTrials = []trial{
	{name: "1,000 tags", make: lines(`{"shard":"<n>","id":"<id>","message":"<text>"}`), in: tailedJSON, through: stage{
		"<match app.web>; @type rewrite_tag_filter; <rule>; key shard; pattern /^(.+)$/; tag app.shard.$1; </rule>; </match>",
		"[FILTER]; name rewrite_tag; match app.web; rule $shard ^(.+)$ app.shard.$1 false; emitter_mem_buf_limit 1G",
	}},
	{name: "100 matches", make: appLine, through: times(100, stage{"<match other#.**>; @type null; </match>", "[OUTPUT]; name null; match other#.*"})},
	{name: "10 filters", make: allJSON, in: tailedJSON, through: times(5, stage{
		filter("@type grep; <exclude>; key service; pattern /^test#/; </exclude>", "").fluentd + "; " + filter("@type record_transformer; <record>; step# done; </record>", "").fluentd,
		filter("", "name grep; exclude service ^test#").fluentBit + "; " + filter("", "name record_modifier; record step# done").fluentBit,
	})},
	{name: "copy to 3", make: allJSON, in: tailedJSON, out: stage{
		"<match app.**>; @type copy; " + times(2, stage{fluentd: "<store>; @type file; path @DIR@/copy#; append true; format json; <buffer []>; " + promptly + "; </buffer>; </store>"}).fluentd +
			"<store>; " + forwardServer + "; <buffer>; " + promptly + "; </buffer>; </store>; </match>",
		times(2, output("", "name file; path @DIR@; file copy#; format plain")).fluentBit + toForward.fluentBit,
	}},
	{name: "route", make: appLine, ownOnly: true, through: stage{
		fluentd: "<match app.web>; @type route; <route **>; add_tag_prefix app; </route>; </match>",
	}},
}

func listening(fluentd, fluentBit string) stage {
	return stage{"<source>; bind 127.0.0.1; port @PORT@; " + fluentd + "; </source>", "[INPUT]; listen 127.0.0.1; port @PORT@; " + fluentBit}
}

const (
	serverTLS = "; <transport tls>; cert_path @DIR@/cert.pem; private_key_path @DIR@/key.pem; </transport>"
	bitTLS    = "; tls on; tls.crt_file @DIR@/cert.pem; tls.key_file @DIR@/key.pem"
	asJSON    = "; tag app.web; <parse>; @type json; time_key none; </parse>"
)

var (
	oldSyslog = lines("<134><@Jan _2 15:04:05> web<n> <word>[<n>]: <id> <text>")
	// journalEntry is in systemd's export format, with the fields that a service's output gets.
	journalEntry = lines("_BOOT_ID=" + strings.Repeat("0a", 16) + "\n_TRANSPORT=stdout\nPRIORITY=6\nSYSLOG_FACILITY=3\nSYSLOG_IDENTIFIER=<word>\n_PID=<n>\n_UID=0\n_GID=0\n" +
		"_COMM=<word>\n_EXE=/usr/bin/<word>\n_CMDLINE=/usr/bin/<word> --serve\n_CAP_EFFECTIVE=1ffffffffff\n_SYSTEMD_CGROUP=/system.slice/<word>.service\n" +
		"_SYSTEMD_UNIT=<word>.service\n_SYSTEMD_SLICE=system.slice\n_MACHINE_ID=" + strings.Repeat("1b", 16) + "\n_HOSTNAME=web1\nMESSAGE=<id> <text>\n")
	shortJSON = lines(`{"id":"<id>","level":"<level>","message":"<text>","n":<n>}`)
)

var inputTrials = []trial{
	{name: "tcp", make: allJSON, feed: connections(4, sendLines), in: listening("@type tcp"+asJSON, "name tcp")},
	{name: "tcp, 1,000 connections", make: allJSON, feed: connections(1000, sendLines), in: listening("@type tcp"+asJSON, "name tcp; net.backlog 2048")},
	{name: "udp", make: allJSON, feed: datagrams, events: 20_000, in: listening("@type udp"+asJSON, "name udp")},
	{name: "syslog RFC 3164", make: oldSyslog, feed: connections(4, sendLines), in: listening("@type syslog; tag app; <transport tcp>; </transport>", "name syslog; mode tcp; parser own"),
		parser: `format regex; regex ^<(?<pri>\d+)>(?<time>\S+ +\d+ \S+) (?<host>\S+) (?<ident>[^\[:]+)(?:\[(?<pid>\d+)\])?: (?<message>.*)$; time_key time; time_format %b %d %H:%M:%S`},
	{name: "forward, TLS", make: forwardEntry, feed: connections(4, overTLS(sendPacked)), in: listening("@type forward"+serverTLS, "name forward"+bitTLS)},
	{name: "forward, durable", durable: true, make: forwardEntry, feed: connections(4, sendPacked), in: listening("@type forward", "name forward")},
	{name: "unix", make: forwardEntry, feed: overUnix, in: stage{"<source>; @type unix; path @DIR@/socket; </source>", "[INPUT]; name forward; unix_path @DIR@/socket"}},
	{name: "http arrays", make: shortJSON, feed: arrays("/app.web", false), events: 100_000, in: listening("@type http", "name http")},
	{name: "http arrays, durable", durable: true, make: shortJSON, feed: arrays("/app.web", false), events: 100_000, in: listening("@type http", "name http")},
	{name: "http arrays, gzip", make: shortJSON, feed: arrays("/app.web", true), events: 100_000, in: listening("@type http", "name http")},
	{name: "opentelemetry input", make: logRecord, feed: exports, in: listeningOTLP},
	{name: "opentelemetry relay", make: logRecord, feed: exports, in: listeningOTLP, out: output(toOTLP, bitOTLP)},
	{name: "exec", make: allJSON, ownOnly: true, in: printed(asJSON)},
	{name: "exec, msgpack", make: packedRecord, ownOnly: true, in: printed("; tag app.web; <parse>; @type msgpack; </parse>")},
	{name: "systemd", make: journalEntry, feed: journalFiles, ownOnly: true, in: stage{
		fluentd: "<source>; @type systemd; path @DIR@/in; read_from_head true; tag app.web; <entry>; fields_strip_underscores true; fields_lowercase true; </entry>; </source>",
	}},
}

var listeningOTLP = stage{
	"<source>; @type opentelemetry; tag app.web; <http>; bind 127.0.0.1; port @PORT@; </http>; </source>", listening("", "name opentelemetry").fluentBit,
}

// printed returns an exec input whose command prints the file that it is fed.
func printed(parse string) stage {
	return stage{fluentd: "<source>; @type exec; command until cat @DIR@/in/app0.log 2>/dev/null;do sleep 0.1;done;sleep 600" + parse + "; </source>"}
}

const (
	stampISO    = "<@2006-01-02T15:04:05.000Z07:00>"
	stampPlain  = "<@2006-01-02 15:04:05>"
	accessLine  = `<ip> - - [<@02/Jan/2006:15:04:05 -0700>] "<method> /<word>/<id> HTTP/1.1" 200 <n> "-" "<agent>"`
	errorLine   = "[<@Mon Jan 02 15:04:05 2006>] [error] [pid <n>] [client <ip>] <id> <text>"
	commonGroks = `%{TIMESTAMP_ISO8601:at} %{LOGLEVEL:level} %{IP:client} %{GREEDYDATA:message}`
)

// patterns are in the styles of real configurations, each with the lines that it matches.
var patterns = [][3]string{
	{"Java log", `^(?<at>\d{4}-\d{2}-\d{2} \d{2}:\d{2}:\d{2},\d{3}) \[(?<thread>.*?)\] (?<level>\w+)\s+(?<class>[\w.$]+) - (?<message>.*)$`, stampPlain + ",123 [pool-<n>-thread-1] <level>  com.example.<word>.Service - <id> <text>"},
	{"greedy dots", `^(?<at>.*) \| (?<level>.*) \| (?<module>.*) \| (?<message>.*)$`, stampPlain + " | <level> | <word> | <id> <text>"},
	{"lazy dots", `^\[(?<at>.+?)\] (?<env>.+?)\.(?<level>.+?): (?<message>.+?) (?<context>\{.*\})$`, "[" + stampPlain + `] production.<level>: <id> <text> {"user":<n>}`},
	{"unanchored", `request=(?<request>\S+) .*took=(?<took>\d+)ms`, stampISO + " <text> request=<id> user=<word> took=<n>ms"},
	{"alternatives", `^(?<at>\S+) (?<level>TRACE|DEBUG|INFO|WARN(ING)?|ERROR|FATAL) (?<message>.*)`, stampISO + " <level> <id> <text>"},
	{"ignoring case", `(?i)^(?<at>\S+) (?<level>debug|info|warning|error) (?<message>.*)`, stampISO + " <level> <id> <text>"},
	{"optional groups", `^(?<at>\S+)( \[(?<thread>[^\]]+)\])?( pid=(?<pid>\d+))? (?<level>[A-Z]+):? +(?<message>.*)$`, stampISO + " pid=<n> <level>: <id> <text>"},
	{"addresses", `^(?<from>(\d{1,3}\.){3}\d{1,3}):(?<port>\d+) -> (?<to>(\d{1,3}\.){3}\d{1,3}) (?<message>.*)`, "<ip>:<n> -> <ip> <id> <word>"},
	{"quoted with escapes", `^at=(?<at>\S+) msg="(?<message>(?:[^"\\]|\\.)*)" id=(?<id>\w+)`, "at=" + stampISO + ` msg="<text> \"<word>\"" id=<id>`},
	{"klog", `^(?<severity>\w)(?<at>\d{4} [^\s]*)\s+(?<pid>\d+)\s+(?<source>[^ \]]+)\] (?<message>.*)`, "I<@0102 15:04:05.000000>     <n> <word>.go:<n>] <id> <text>"},
	{"HAProxy", `^(?<client>[\d.]+):(?<port>\d+) \[(?<at>[^\]]+)\] (?<front>\S+) (?<back>[^/]+)/(?<server>\S+) (?<tq>-?\d+)/(?<tw>-?\d+)/(?<tc>-?\d+) (?<status>\d{3}) (?<bytes>\d+) "(?<request>[^"]*)"`, `<ip>:<n> [<@02/Jan/2006:15:04:05.000>] www <word>/web<n> <n>/0/<n> 200 <n> "<method> /<id> HTTP/1.1"`},
	{"nginx errors", `^(?<at>\d{4}/\d{2}/\d{2} \d{2}:\d{2}:\d{2}) \[(?<level>\w+)\] (?<pid>\d+).(?<tid>\d+): (\*(?<connection>\d+) )?(?<message>.*?)(, client: (?<client>[^,]+))?(, server: (?<server>.+))?$`, "<@2006/01/02 15:04:05> [error] <n>#<n>: *<n> <id> <text>, client: <ip>, server: shop"},
	{"PostgreSQL", `^(?<at>[\d-]+ [\d:.]+ \w+) \[(?<pid>\d+)\] ((?<user>\w+)@(?<db>\w+) )?(?<level>[A-Z]+):\s+(?<message>.*)$`, stampPlain + ".123 UTC [<n>] <word>@<word> LOG:  <id> <text>"},
	{"one name twice", `^(?:(?<level>[A-Z]+): (?<message>.*)|\[(?<level>[A-Z]+)\] (?<message>.*))$`, "[<level>] <id> <text>"},
	{"look-ahead", `^(?<at>\S+) (?!TRACE)(?<level>\w+) (?<message>.*?)(?= took=) took=(?<took>\d+)`, stampISO + " <level> <id> <text> took=<n>"},
	{"look-behind", `(?<=id=)(?<id>\w+)`, stampISO + " <text> id=<id> <word>"},
	{"word boundaries", `\b(?<level>INFO|WARNING|ERROR|DEBUG)\b.*\b(?<id>req_\d+)\b`, stampISO + " <word> <level> <text> <id>"},
	{"any character", `^(?<at>[^ ]+) (?<message>(.|\n)*)`, stampISO + " <id> <text>"},
	{"whitespace", `^\s*(?<a>\S+)\s+(?<b>\S+)\s+(?<c>\S+)\s+(?<d>\S+)\s+(?<message>[\s\S]*?)\s*$`, "  <word>   <n>  <ip>    <id>  <text>  "},
	{"file names", `^(?<id>\S+) var\.log\.containers\.(?<pod>[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)_(?<namespace>[^_]+)_(?<container>.+)-(?<hash>[a-z0-9]{64})\.log$`, "<id> var.log.containers.<word>-7d9f8-x<n>_<word>_<word>-" + strings.Repeat("0a1b2c3d", 8) + ".log"},
}

func parserTrials() []trial {
	own := func(name, parse, line string) trial {
		return trial{name: name, make: lines(line), in: tailed(parse, ""), ownOnly: true}
	}
	trials := []trial{
		own("apache", "@type apache", accessLine),
		own("apache2", "@type apache2", accessLine),
		own("apache_error", "@type apache_error", errorLine),
		own("csv", "@type csv; keys at,id,n,message; types n:integer", stampISO+`,<id>,<n>,"<text>, <word>"`),
		own("tsv", "@type tsv; keys at,id,n,message", stampISO+"\t<id>\t<n>\t<text>"),
		own("syslog parser", "@type syslog", "<@Jan _2 15:04:05> web<n> <word>[<n>]: <id> <text>"),
		own("multi_format", "@type multi_format; <pattern>; format json; </pattern>; <pattern>; format nginx; </pattern>; <pattern>; format none; </pattern>", stampISO+" <id> <text>"),
		own("grok", "@type grok; grok_pattern "+commonGroks, stampISO+" <level> <ip> <id> <text>"),
		own("grok, Apache", "@type grok; grok_pattern %{HTTPD_COMBINEDLOG}", accessLine),
		{name: "ltsv", make: lines("id:<id>\thost:<ip>\tstatus:<n>\tagent:<agent>"), in: tailed("@type ltsv", "own"), parser: "format ltsv"},
		{name: "cri", make: lines("<@2006-01-02T15:04:05.000000000Z07:00> stdout F <id> <text>"), in: tailed("@type cri", "cri")},
	}
	for _, p := range patterns {
		trials = append(trials, trial{name: "regexp: " + p[0], make: lines(p[2]), in: tailed("@type regexp; expression /"+p[1]+"/", "own"), parser: "format regex; regex /" + p[1] + "/"})
	}
	return trials
}

// expressions are in the styles of real configurations.
var expressions = [][2]string{
	{"look-up", `record["service"]`},
	{"dig", `record.dig("client", "geo", "city") || "unknown"`},
	{"tag parts", `tag_parts[-1] + "-" + tag_prefix[0] + "@" + hostname`},
	{"ENV", `ENV["STAGE"] || "production"`},
	{"interpolation", `"#{record["service"]}/#{record["status"]}"`},
	{"branches", `if record["status"] >= 500 then "error" elsif record["status"] >= 400 then "warning" else "ok" end`},
	{"arithmetic", `(record["seconds"] * 1000).round(1) + record["total"].to_f / 7`},
	{"split", `record["client"]["ip"].split(".")[0..-2].join(".")`},
	{"gsub", `record["message"].gsub(/\s+/, "_")`},
	{"match", `(m = record["client"]["agent"].match(/(?<name>\w+)\/(?<version>[\d.]+)/)) ? m[:name] : nil`},
	{"scan", `record["message"].scan(/\b[a-z]{6}\b/).first`},
	{"tests", `record.key?("level") && record["message"].include?("failed") && !record["service"].start_with?("x")`},
	{"case", `record["level"].to_s.downcase.capitalize`},
	{"to_json", `record["client"].to_json`},
	{"merge", `record["client"].merge({"service" => record["service"]})`},
	{"assignment", `record["client"]["kind"] = "web";nil`},
	{"strftime", `time.strftime("%Y-%m-%dT%H:%M:%S.%L%z")`},
	{"Time.now", `Time.now.utc.iso8601(3)`},
	{"blocks", `record.select { |k, v| v.is_a?(Integer) }.map { |k, v| "#{k}=#{v}" }.join(" ")`},
	{"digest", `Digest::SHA256.hexdigest(record["client"]["ip"])`},
}

func filterTrials() []trial {
	onJSON := func(name, fluentd, fluentBit string) trial {
		return trial{name: name, make: allJSON, in: tailedJSON, through: filter(fluentd, fluentBit), ownOnly: fluentBit == ""}
	}
	trials := []trial{
		onJSON("grep", "@type grep; <exclude>; key message; pattern /healthz|kube-probe|panic/i; </exclude>", "name grep; exclude message /healthz|kube-probe|panic/i"),
		onJSON("record_transformer", "@type record_transformer; remove_keys cached,count; <record>; source ${tag}; </record>", "name record_modifier; remove_key cached; remove_key count; record source app.web"),
		onJSON("record_modifier", "@type record_modifier; whitelist_keys request,message,level", "name record_modifier; allowlist_key request; allowlist_key message; allowlist_key level"),
		onJSON("elasticsearch_genid", "@type elasticsearch_genid", ""),
		onJSON("prometheus", "@type prometheus; <metric>; name took; type histogram; desc x; key total; <labels>; service ${service}; </labels>; </metric>", ""),
		{name: "concat", make: javaEvent, ownOnly: true, through: filter(`@type concat; key message; multiline_start_regexp /^\d{4}/; flush_interval 1`, "")},
		{name: "detect_exceptions", make: javaEvent, ownOnly: true, in: stage{fluentd: strings.Replace(tailed("@type none", "").fluentd, "tag app", "tag raw.app", 1)}, through: stage{
			fluentd: "<match raw.**>; @type detect_exceptions; remove_tag_prefix raw; message message; multiline_flush_interval 0.2; </match>",
		}},
		{name: "exec_filter", make: allJSON, in: tailedJSON, ownOnly: true, through: stage{
			fluentd: "<match app.web>; @type exec_filter; command cat; tag app.out" + asLines + "; <parse>; @type json; </parse>; </match>",
		}},
		{name: "record_reformer", make: allJSON, in: tailedJSON, ownOnly: true, through: stage{
			fluentd: "<match app.web>; @type record_reformer; tag app.${tag_parts[1]}.out; enable_ruby false; <record>; source ${tag}; </record>; </match>",
		}},
	}
	for _, e := range expressions {
		trials = append(trials, onJSON("Ruby: "+e[0], "@type record_transformer; enable_ruby true; <record>; result '${"+strings.ReplaceAll(e[1], `\`, `\\`)+"}'; </record>", ""))
	}
	return trials
}
