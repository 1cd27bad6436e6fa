package otlp

import "bytes"

// severities names every fourth number from 1. The three that follow each add 2, 3 or 4 to its name.
var severities = [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"}

// severityAliases are the names that syslog and common loggers have besides.
var severityAliases = [...]struct {
	name   string
	number int
}{{"NOTICE", 10}, {"WARNING", 13}, {"ERR", 17}, {"CRIT", 18}, {"CRITICAL", 18}, {"ALERT", 19}, {"EMERG", 21}}

const severityPrefix = "SEVERITY_NUMBER_"

// severityOf returns the number of a name such as WARN or WARN2, in any case, or else 0.
func severityOf(name []byte) int {
	step := 0
	if last := len(name) - 1; last > 0 && '2' <= name[last] && name[last] <= '4' {
		name, step = name[:last], int(name[last]-'1')
	}
	for i, known := range &severities {
		if isNamed(name, known) {
			return 1 + 4*i + step
		}
	}
	return 0
}

// commonSeverity is severityOf, and also knows the aliases.
func commonSeverity(name []byte) int {
	if n := severityOf(name); n > 0 {
		return n
	}
	for _, alias := range &severityAliases {
		if isNamed(name, alias.name) {
			return alias.number
		}
	}
	return 0
}

func isNamed(name []byte, known string) bool {
	const lowerCase = 0x20
	return len(name) == len(known) && name[0]&^lowerCase == known[0] && bytes.EqualFold(name, []byte(known))
}

// appendSeverityName appends what protobuf's JSON calls a number from 1 to 24.
func appendSeverityName(dst []byte, n int) []byte {
	dst = append(append(dst, severityPrefix...), severities[(n-1)/4]...)
	if step := (n - 1) % 4; step > 0 {
		dst = append(dst, '1'+byte(step))
	}
	return dst
}
