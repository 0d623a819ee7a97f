package queue

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// The attributes that Depot puts on a copy.
const (
	originAttribute = "depot.origin"
	groupAttribute  = "depot.group"
	errorAttribute  = "depot.error"
)

const maxAttributes = 10

var reservedName = regexp.MustCompile(`^(?i:aws|amazon)\.`)

// Origin is the id of the message that this one is a copy of, or else its own.
// SQS keeps a message's id when it moves it to a dead-letter queue.
func (m Message) Origin() string { return cmp.Or(m.attribute(originAttribute), m.ID) }

// Failure is the error code on a dead letter. One that SQS itself moved has none.
func (m Message) Failure() string { return m.attribute(errorAttribute) }

func (m Message) attribute(name string) string { return aws.ToString(m.attributes[name].StringValue) }

// Copy is the message for a queue that takes maxBytes, with the same Origin and group, and with the code
// of its failure if that is not empty. Attributes that do not fit are left out, the sender's first.
func (m Message) Copy(maxBytes int, failure string) Outgoing {
	out := Outgoing{Body: m.Body, Group: cmp.Or(m.attribute(groupAttribute), m.Group), Deduplication: m.ID}
	fits := func(size int) bool { return len(out.attributes) < maxAttributes && out.Size()+size <= maxBytes }
	ours := []string{originAttribute, groupAttribute, errorAttribute}
	for i, value := range []string{m.Origin(), out.Group, failure} {
		if value != "" && fits(len(ours[i])+len("String")+len(value)) {
			out.Set(ours[i], value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.attributes)) {
		value := m.attributes[name]
		// A reply has fields that a request may not: SQS reserves the lists, and some names.
		value.StringListValues, value.BinaryListValues = nil, nil
		if out.attributes != nil && !slices.Contains(ours, name) && !reservedName.MatchString(name) && fits(attributeSize(name, value)) {
			out.attributes[name] = value
		}
	}
	return out
}
