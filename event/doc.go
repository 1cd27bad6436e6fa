// Package event is runnel's data model: batches of events, their records, and
// the JSON and MessagePack forms of both.
//
// # Borrowed memory
//
// Nothing here copies bytes that it can point at. A [Value] or [Key] made from
// a slice refers to that slice, and whatever an [Arena] hands out is reused once
// its batch has moved on. So records, values and the slices they return are
// valid only during the call that received the batch: use [Value.Clone] or
// string(...) to keep one. The bytes are shared and must never be written to.
// Go strings, such as an event's tag, are ordinary strings and may be kept.
package event
