package main

import "fmt"

// growth is increase(), but counts the whole of a series that began in the window: most appear only at their first use.
func growth(counter, window string) string {
	return fmt.Sprintf("(last_over_time(%[1]s[%[2]s]) unless last_over_time(%[1]s[1h] offset %[2]s)) or increase(%[1]s[%[2]s])", counter, window)
}

func total(counter, window string) string {
	return fmt.Sprintf("round(sum(%s))", growth(counter, window))
}

func perSecond(by, counter string) string {
	return fmt.Sprintf("sum by (%s) (%s) / ($__rate_interval_ms / 1000)", by, growth(counter, "$__rate_interval"))
}

func perMinute(by, counter string) string { return "60 * " + perSecond(by, counter) }

// happening leaves out the label values that stayed at zero throughout the time range, which are most of them.
func happening(by, counter string) string {
	return fmt.Sprintf("%s and sum by (%s) (max_over_time(%s[$__range] @ end())) > 0", perMinute(by, counter), by, counter)
}

// quantile gives no value, and not NaN, for a window without observations.
func quantile(q float64, histogram, matchers, by, window string) string {
	return fmt.Sprintf("histogram_quantile(%g, sum by (%s) (%s)) >= 0", q, by, growth(histogram+"_bucket{"+matchers+"}", window))
}

// queued takes the maximum, since every worker of a job reports the same queues.
func queued(matchers string) string {
	return fmt.Sprintf("max by (job, queue, state) (depot_queue_messages{%s, %s})", inJob, matchers)
}

// since takes the latest of the workers, and looks back an hour to bridge a restart.
func since(by, timestamp string) string {
	return fmt.Sprintf("time() - (max by (%s) (max_over_time(%s[1h])) > 0)", by, timestamp)
}

// stalest picks its series at the end of the time range, so that the lines are whole.
func stalest(n int, by, timestamp string) string {
	return fmt.Sprintf("(%s) and bottomk(%d, max by (%s) (max_over_time(%s[1h] @ end())))", since(by, timestamp), n, by, timestamp)
}
