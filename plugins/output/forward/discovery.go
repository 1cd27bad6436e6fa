package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/runnel-log/runnel/plugin"
)

// Discovery is a <service_discovery> section.
type Discovery struct {
	Type string `param:"@type,required" enum:"static,file,srv" doc:"Where the servers are listed: in <service> sections, in a file, or in DNS."`

	Services []Server `section:"service" doc:"A server to send to, for the static type."`

	Path string             `param:"path" doc:"For file: a YAML or JSON list of servers, with the fields of <server>. It is read every second. The default is $DEFAULT_SD_FILE_PATH, or else /etc/fluent/sd.yaml."`
	_    plugin.Unsupported `param:"conf_encoding" default:"utf-8" doc:"Save the file as UTF-8."`

	Service   string        `param:"service" doc:"For srv: the service, without its underscore."`
	Proto     string        `param:"proto" default:"tcp" doc:"For srv: the protocol, without its underscore."`
	Hostname  string        `param:"hostname" doc:"For srv: the domain."`
	DNSServer string        `param:"dns_server_host" doc:"For srv: the DNS server to ask, with or without a port."`
	DNSLookup bool          `param:"dns_lookup" default:"true" doc:"For srv: ask that server for the targets' addresses too."`
	Interval  time.Duration `param:"interval" default:"60s" doc:"For srv: the time between queries."`
	Login
}

// Prepare checks the section, and reads a file's first list.
func (d *Discovery) Prepare(plugin.Env) (err error) {
	switch d.Type {
	case "static":
		if len(d.Services) == 0 {
			return plugin.Invalid("@type", "static needs at least one <service>")
		}
	case "file":
		d.Path = cmp.Or(d.Path, os.Getenv("DEFAULT_SD_FILE_PATH"), "/etc/fluent/sd.yaml")
		if d.Services, err = readServers(d.Path); err != nil {
			return &plugin.ParamError{Param: "path", Err: err}
		}
	case "srv":
		if d.Service == "" || d.Hostname == "" {
			return plugin.Invalid("@type", "srv needs service and hostname")
		}
		if d.Interval <= 0 {
			return plugin.Invalid("interval", "must be more than 0")
		}
	}
	return nil
}

// interval returns how often the list may change, or 0 for never.
func (d *Discovery) interval() time.Duration {
	switch d.Type {
	case "file":
		return time.Second
	case "srv":
		return d.Interval
	}
	return 0
}

func (d *Discovery) find(ctx context.Context) ([]Server, error) {
	switch d.Type {
	case "file":
		return readServers(d.Path)
	case "srv":
		return d.query(ctx)
	}
	return d.Services, nil
}

// readServers takes an empty file as an error, since it is probably being written.
func readServers(path string) ([]Server, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var entries []yaml.Node
	if err := yaml.Unmarshal(text, &entries); err != nil || len(entries) == 0 {
		if _, quotesContent := errors.AsType[*yaml.TypeError](err); err == nil || quotesContent {
			err = errors.New("it must hold a list of servers")
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	servers := make([]Server, len(entries))
	for i, entry := range entries {
		if servers[i], err = decodeServer(&entry); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, entry.Line, err)
		}
	}
	return servers, nil
}

func decodeServer(entry *yaml.Node) (Server, error) {
	// A port may be quoted, and the decoder's own error could quote a secret.
	fields := struct {
		Host, Port, Name string
		Weight           int
		Standby          bool
		Login            `yaml:",inline"`
	}{Weight: 60}
	if entry.Decode(&fields) != nil {
		return Server{}, errors.New("a server must be a map of host, port and the other fields of <server>")
	}
	port, _ := strconv.Atoi(fields.Port)
	server := Server{Host: fields.Host, Port: port, Name: fields.Name, Weight: fields.Weight, Standby: fields.Standby, Login: fields.Login}
	return server, server.Prepare(nil)
}

func (d *Discovery) query(ctx context.Context) ([]Server, error) {
	_, records, err := d.resolver().LookupSRV(ctx, d.Service, d.Proto, d.Hostname)
	if len(records) == 0 {
		return nil, cmp.Or(err, errors.New("there are no SRV records"))
	}
	servers := make([]Server, len(records))
	for i, r := range records {
		// In DNS a weight of 0 means seldom, not never.
		servers[i] = Server{Host: strings.TrimSuffix(r.Target, "."), Port: int(r.Port), Weight: max(int(r.Weight), 1), Login: d.Login}
	}
	return servers, nil
}

func (d *Discovery) resolver() *net.Resolver {
	if d.DNSServer == "" {
		return net.DefaultResolver
	}
	address := d.DNSServer
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(address, "53")
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}

// targetResolver returns what finds the addresses of the servers.
func (d *Discovery) targetResolver() resolver {
	if d.DNSLookup {
		return d.resolver()
	}
	return net.DefaultResolver
}
