package runner

// Unrecorded is how many outcomes wait for their turn at a ledger.
func (r *Runner) Unrecorded() int {
	r.unrecorded.mutex.Lock()
	defer r.unrecorded.mutex.Unlock()
	return len(r.unrecorded.waiting)
}
