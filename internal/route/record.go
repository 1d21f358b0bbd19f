// Package route owns the routing model: what a fleet serves, as records that a translator writes, the feed carries
// and the agent applies. It knows neither Kubernetes nor how NGINX is run.
//
// Operators and agents differ in version during an upgrade, so an agent of another Schema is sent nothing.
package route

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Schema numbers the format of the records. It goes up with any change that an older agent would misread or reject.
const Schema = 5

// Kind says which type a record's JSON holds.
type Kind string

// The kinds of record.
const (
	KindSettings    Kind = "settings"
	KindHost        Kind = "host"
	KindBackend     Kind = "backend"
	KindCertificate Kind = "certificate"
	KindRanges      Kind = "ranges"
	KindReplicas    Kind = "replicas"
	KindZones       Kind = "zones"
)

// CanReload reports whether a record of this key may need a change of NGINX's configuration. The others travel in a lane
// of their own, and wait for none of these.
func CanReload(key string) bool {
	kind, _ := SplitKey(key)
	return kind == KindSettings || kind == KindHost
}

// The keys of the records that a fleet has only one of.
const (
	SettingsKey = "settings/fleet"
	ReplicasKey = "replicas/ready"
	ZonesKey    = "zones/nodes"
)

// Key names a record. The name is the ID of a Host or of Ranges, a Target's Backend, or a certificate's name.
func Key(kind Kind, name string) string { return string(kind) + "/" + name }

// SplitKey undoes Key.
func SplitKey(key string) (Kind, string) {
	kind, name, _ := strings.Cut(key, "/")
	return Kind(kind), name
}

// Record is one encoded Settings, Host, Backend, Certificate, list of CIDR, Replicas or Zones. Nobody changes Data once it is made.
type Record struct {
	Key  string
	Data []byte
}

// String leaves out Data, which may hold a private key.
func (r Record) String() string { return fmt.Sprintf("%s (%d bytes)", r.Key, len(r.Data)) }

// Encode makes the record for a value of this package. Equal values give equal bytes.
func Encode[T Settings | Host | Backend | Certificate | []CIDR | Replicas | Zones](key string, value *T) Record {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // These types hold nothing that JSON cannot spell.
	}
	return Record{Key: key, Data: data}
}

// Delta is a change that is applied as a whole. A key appears in it at most once.
type Delta struct {
	Put    []Record
	Delete []string
}

// Empty reports whether the delta changes nothing.
func (d Delta) Empty() bool { return len(d.Put) == 0 && len(d.Delete) == 0 }

// Outcome is what an agent has made of all its records.
type Outcome struct {
	Rejections []Rejection `json:"refusals,omitempty"`
	// Settings is the Whole of the latest settings. NGINX runs them, unless a Rejection has their key.
	Settings string `json:"settings,omitzero"`
	// CutAt is when it last ended draining workers and their connections, to keep within its memory.
	CutAt time.Time `json:"cutAt,omitzero"`
}

// SettingsRejection is NGINX's reason for rejecting the latest settings, or empty.
func (o Outcome) SettingsRejection() string {
	for _, rejection := range o.Rejections {
		if rejection.Key == SettingsKey {
			return rejection.Reason
		}
	}
	return ""
}

// Rejection is something that an agent could not apply. Its rules respond with 503.
type Rejection struct {
	Key string `json:"key"`
	// Source is the object that asked for it; zero for the fleet's settings.
	Source Ref    `json:"source,omitzero"`
	Reason string `json:"reason"`
}

// Replicas counts the fleet's ready pods, for limits that are divided among them.
type Replicas struct {
	Ready int `json:"ready"`
}
