package metrics

import "time"

// Call is a kind of request to SQS or Step Functions. It is the label of depot_queue_errors_total.
type Call string

// The calls.
const (
	Describe   Call = "describe"
	Receive    Call = "receive"
	Renew      Call = "renew"
	Publish    Call = "publish"
	AnswerTask Call = "answer_task"
	DeadLetter Call = "dead_letter"
	Delete     Call = "delete"
	Release    Call = "release"
)

var calls = []Call{Describe, Receive, Renew, Publish, AnswerTask, DeadLetter, Delete, Release}

// Ignored is why an S3 event ran nothing. It is the label of depot_events_ignored_total.
type Ignored string

// The reasons.
const (
	TestEvent  Ignored = "test"
	NotCreated Ignored = "not_created"
	NoTrigger  Ignored = "no_trigger"
	// Hidden is a hidden object, a folder marker or a part that waits for its marker, under a trigger's prefix.
	Hidden Ignored = "hidden"
)

// CallFailed counts a failed call.
func (m *Metrics) CallFailed(call Call) { m.queueErrors.WithLabelValues(string(call)).Inc() }

// EventIgnored counts an S3 event that was acknowledged with no result.
func (m *Metrics) EventIgnored(reason Ignored) { m.ignoredEvents.WithLabelValues(string(reason)).Inc() }

// FileReconciled counts an upload that a listing, not an event, found and ran.
func (m *Metrics) FileReconciled(trigger string) { m.reconciled.WithLabelValues(trigger).Inc() }

// ReconcileFailed counts a reconciliation that could not finish.
func (m *Metrics) ReconcileFailed(trigger string) { m.reconcileErrors.WithLabelValues(trigger).Inc() }

// Received counts a message as held, and records how long it had waited.
func (m *Metrics) Received(age time.Duration) {
	m.inFlight.Inc()
	m.messageAge.Observe(max(0, age.Seconds()))
}

// Released counts a message as no longer held.
func (m *Metrics) Released() { m.inFlight.Dec() }

// QueueDepth records the size of the queue named requests, results or dead_letters.
func (m *Metrics) QueueDepth(queue string, visible, inFlight, delayed int) {
	m.queueMessages.WithLabelValues(queue, "visible").Set(float64(visible))
	m.queueMessages.WithLabelValues(queue, "in_flight").Set(float64(inFlight))
	m.queueMessages.WithLabelValues(queue, "delayed").Set(float64(delayed))
}
