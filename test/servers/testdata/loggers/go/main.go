// Command send sends numbered events with fluent-logger-golang, and awaits an acknowledgement for each.
//
// Usage: send PORT COUNT
package main

import (
	"log"
	"os"
	"strconv"
	"time"

	"github.com/fluent/fluent-logger-golang/fluent"
)

func main() {
	port, _ := strconv.Atoi(os.Args[1])
	count, _ := strconv.Atoi(os.Args[2])
	logger, err := fluent.New(fluent.Config{FluentHost: "127.0.0.1", FluentPort: port, SubSecondPrecision: true, RequestAck: true})
	if err != nil {
		log.Fatal(err)
	}
	defer logger.Close()
	for n := range count {
		record := map[string]any{"n": n, "text": "héllo", "list": []any{1.5, nil}}
		if err := logger.PostWithTime("app.go", time.Unix(1700000000, 5e8), record); err != nil {
			log.Fatal(err)
		}
	}
}
