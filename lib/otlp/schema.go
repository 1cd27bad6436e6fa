// Package otlp converts OpenTelemetry's logs between protobuf and JSON, and writes log records.
//
// Both directions are driven by one table of the protocol's messages, and write as
// they read, so a request costs little more memory than its two forms.
package otlp

import "errors"

// The media types of OTLP over HTTP, and the path that logs are sent to.
const (
	Protobuf = "application/x-protobuf"
	JSON     = "application/json"
	LogsPath = "/v1/logs"
)

// RecordType is what the field type holds in an event whose field message is a whole request, in JSON.
const RecordType = "opentelemetry_logs"

// Limits on a request.
const (
	MaxDepth      = 60      // of messages within messages; each level of an attribute's value is two or three
	MaxJSONValues = 4 << 20 // judged by its commas and brackets, before anything is decoded
)

// ErrTooLarge is wrapped by the error for a request that exceeds a limit of size.
var ErrTooLarge = errors.New("the request is too large")

var errTooDeep = errors.New("values are nested too deeply")

// A Message is one of the protocol's types.
type Message uint8

// The messages of an export.
const (
	Request Message = iota
	Response
	partialSuccess
	resourceLogs
	resource
	entityRef
	scopeLogs
	scope
	logRecord
	keyValue
	anyValue
	arrayValue
	keyValueList
)

type kind uint8

const (
	kindMessage kind = iota
	kindString
	kindBytes
	kindTraceID
	kindSpanID
	kindBool
	kindInt64
	kindUint32
	kindSeverity
	kindFixed32
	kindFixed64
	kindDouble
)

type field struct {
	name     string // in JSON; empty for a number that is not used
	kind     kind
	message  Message
	repeated bool
}

// The numbers of the fields that log records are written with.
const (
	requestResourceLogs = 1
	resourceLogsOrigin  = 1
	resourceLogsScopes  = 2
	resourceAttributes  = 1
	scopeLogsRecords    = 2
	recordTime          = 1
	recordSeverity      = 2
	recordSeverityText  = 3
	recordBody          = 5
	recordAttributes    = 6
	pairKey             = 1
	pairValue           = 2
	listValues          = 1
	valueString         = 1
	valueBool           = 2
	valueInt            = 3
	valueDouble         = 4
	valueArray          = 5
	valuePairs          = 6
	valueBytes          = 7

	maxFieldNumber = 12
)

// schema holds each message's fields by number, as of version 1.9 of the protocol. Other fields are skipped.
var schema = [...][]field{
	Request:        {requestResourceLogs: {"resourceLogs", kindMessage, resourceLogs, true}},
	Response:       {1: {name: "partialSuccess", message: partialSuccess}},
	partialSuccess: {1: {name: "rejectedLogRecords", kind: kindInt64}, 2: {name: "errorMessage", kind: kindString}},
	resourceLogs: {
		resourceLogsOrigin: {name: "resource", message: resource},
		resourceLogsScopes: {"scopeLogs", kindMessage, scopeLogs, true},
		3:                  {name: "schemaUrl", kind: kindString},
	},
	resource: {
		resourceAttributes: {"attributes", kindMessage, keyValue, true},
		2:                  {name: "droppedAttributesCount", kind: kindUint32},
		3:                  {"entityRefs", kindMessage, entityRef, true},
	},
	entityRef: {
		1: {name: "schemaUrl", kind: kindString},
		2: {name: "type", kind: kindString},
		3: {name: "idKeys", kind: kindString, repeated: true},
		4: {name: "descriptionKeys", kind: kindString, repeated: true},
	},
	scopeLogs: {
		1:                {name: "scope", message: scope},
		scopeLogsRecords: {"logRecords", kindMessage, logRecord, true},
		3:                {name: "schemaUrl", kind: kindString},
	},
	scope: {
		1: {name: "name", kind: kindString},
		2: {name: "version", kind: kindString},
		3: {"attributes", kindMessage, keyValue, true},
		4: {name: "droppedAttributesCount", kind: kindUint32},
	},
	logRecord: {
		recordTime:         {name: "timeUnixNano", kind: kindFixed64},
		recordSeverity:     {name: "severityNumber", kind: kindSeverity},
		recordSeverityText: {name: "severityText", kind: kindString},
		recordBody:         {name: "body", message: anyValue},
		recordAttributes:   {"attributes", kindMessage, keyValue, true},
		7:                  {name: "droppedAttributesCount", kind: kindUint32},
		8:                  {name: "flags", kind: kindFixed32},
		9:                  {name: "traceId", kind: kindTraceID},
		10:                 {name: "spanId", kind: kindSpanID},
		11:                 {name: "observedTimeUnixNano", kind: kindFixed64},
		12:                 {name: "eventName", kind: kindString},
	},
	keyValue: {pairKey: {name: "key", kind: kindString}, pairValue: {name: "value", message: anyValue}},
	anyValue: {
		valueString: {name: "stringValue", kind: kindString},
		valueBool:   {name: "boolValue", kind: kindBool},
		valueInt:    {name: "intValue", kind: kindInt64},
		valueDouble: {name: "doubleValue", kind: kindDouble},
		valueArray:  {name: "arrayValue", message: arrayValue},
		valuePairs:  {name: "kvlistValue", message: keyValueList},
		valueBytes:  {name: "bytesValue", kind: kindBytes},
	},
	arrayValue:   {listValues: {"values", kindMessage, anyValue, true}},
	keyValueList: {listValues: {"values", kindMessage, keyValue, true}},
}
