//go:build linux

package main

import "strings"

const (
	toES    = "host 127.0.0.1; port @HTTP@; logstash_format true"
	bitToES = "name es; logstash_format on; suppress_type_name on; " + bitHTTP
	toOTLP  = "@type opentelemetry; <http>; endpoint http://127.0.0.1:@HTTP@; </http>"
	bitOTLP = "name opentelemetry; log_response_payload false; " + bitHTTP
	asLines = "; <format>; @type json; </format>"
	toS3    = "@type s3; s3_endpoint http://127.0.0.1:@HTTP@; s3_bucket " + bucket + asLines
	bitToS3 = "name s3; endpoint http://127.0.0.1:@HTTP@; sts_endpoint http://127.0.0.1:@HTTP@; bucket " + bucket + "; store_dir @DIR@/s3; " +
		"use_put_object on; total_file_size 8M; upload_timeout 1s; send_content_md5 true"
	toHDFS = "@type webhdfs; host 127.0.0.1; port @HTTP@; httpfs true; path /logs/${tag}"
)

// dummyAWS ends the search for credentials at its first step, so that no collector asks a metadata service.
var dummyAWS = []string{"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true"}

// jsonTo returns the trial of an output.
func jsonTo(name string, out stage) trial {
	return trial{name: name, make: allJSON, in: tailedJSON, out: out, ownOnly: out.fluentBit == ""}
}

// jsonToFile returns the trial of a format.
func jsonToFile(format, fluentBit string) trial {
	if fluentBit != "" {
		fluentBit = "name file; path @DIR@/out; file events.log; format " + fluentBit
	}
	name, _, _ := strings.Cut(format, ";")
	return jsonTo("file, "+name, output("@type file; path @DIR@/out/${tag}; append true; <format>; @type "+format+"; </format>", fluentBit))
}

var outputTrials = []trial{
	jsonToFile("out_file", "out_file"),
	jsonToFile("csv; fields level,service,request,message,status,total,count,seconds,cached,client", "csv"),
	jsonToFile("tsv; keys level,service,request,message,status", ""),
	jsonToFile("ltsv", "ltsv"),
	jsonToFile("msgpack", "msgpack"),
	jsonToFile("hash", ""),
	jsonToFile("single_value; message_key request", "template; template {request}"),
	jsonTo("stdout", stage{"<match app.**>; @type stdout; </match>", "[OUTPUT]; match *; name stdout; format json_lines"}),
	jsonTo("elasticsearch, gzip", output("@type elasticsearch; compression_level best_speed; "+toES, bitToES+"; compress gzip")),
	jsonTo("elasticsearch_dynamic", output("@type elasticsearch_dynamic; logstash_prefix logs-${record['service']}; "+toES, bitToES+"; logstash_prefix_key service")),
	jsonTo("elasticsearch, default buffer", stage{
		"<match app.**>; @type elasticsearch; " + toES + "; <buffer>; flush_interval 2; </buffer>; </match>", output("", bitToES).fluentBit,
	}),
	jsonTo("http, gzip", output("@type http; endpoint http://127.0.0.1:@HTTP@/; compress gzip", "name http; format json_lines; compress gzip; log_response_payload false; "+bitHTTP)),
	jsonTo("loki", output(`@type loki; url http://127.0.0.1:@HTTP@; line_format json; extra_labels {"job":"bench"}`, "name loki; "+bitHTTP)),
	jsonTo("loki, labels", output("@type loki; url http://127.0.0.1:@HTTP@; <label>; service; level; </label>",
		"name loki; line_format key_value; labels service=$service, level=$level; "+bitHTTP)),
	jsonTo("gelf", output("@type gelf; host 127.0.0.1; port @FORWARD@; protocol tcp", "name gelf; mode tcp; host 127.0.0.1; port @FORWARD@; gelf_short_message_key message; gelf_level_key none")),
	jsonTo("opentelemetry", output(toOTLP, bitOTLP+"; logs_body_key message; logs_body_key_attributes true")),
	jsonTo("opentelemetry, body only", output(toOTLP, bitOTLP+"; logs_body_key request")),
	jsonTo("s3, gzip", output(toS3, bitToS3+"; compression gzip")),
	jsonTo("s3, text", output(toS3+"; store_as text", bitToS3)),
	jsonTo("webhdfs", output(toHDFS, "")),
	jsonTo("webhdfs, gzip", output(toHDFS+"; compress gzip", "")),
	jsonTo("exec output", output("@type exec; command cat >>@DIR@/out/events.log"+asLines, "")),
}
