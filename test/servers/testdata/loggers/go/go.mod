module send

go 1.26.0

require (
	github.com/fluent/fluent-logger-golang v1.10.2
	github.com/philhofer/fwd v1.2.0 // indirect
	github.com/tinylib/msgp v1.3.0 // indirect
)
