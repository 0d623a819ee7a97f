package value

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/depot/depot/internal/txn"
)

func TestDates(t *testing.T) {
	cases := map[string]string{
		"0001-01-01": "0001-01-01", "9999-12-31": "9999-12-31", "25.12.2024": "2024-12-25", "12/25/2024": "2024-12-25", "4/4/2024": "2024-04-04",
		"03/04/2024": "!dateOrder", "03.04.2024": "!dateOrder", "12/25/24": "!century", "5 Mar 24": "!century", "20240305": "!bare number", "45651": "!bare number",
		"2023-02-29": "!calendar", "1900-02-29": "!calendar", "13/13/2024": "!calendar", "2024-25-12": "!calendar", "0000-01-01": "!years 1 to 9999",
		"2024-03-05T10:00:00": "!time of day", "2024-03": "!not a date", "yesterday": "!not a date", "2024 5 Mar": "!not a date", "2024-03-05x": "!not a date",
	}
	for _, written := range []string{
		"2024/03/05", "2024.3.5", "5 Mar 2024", "05-MAR-2024", "05MAR2024", "March 5th, 2024", "5th of March 2024", "Tuesday, Mar. 5, 2024",
		"2024-Mar-05", "2024年3月5日", "2024-03-05 00:00:00", "2024-03-05T00:00:00+09:00",
	} {
		cases[written] = "2024-03-05"
	}
	expectTexts(t, Of(Date), Locale{}, cases)
	expectTexts(t, Of(Date), Locale{DateOrder: txn.DayFirst}, map[string]string{"03/04/2024": "2024-04-03", "2024/03/04": "2024-03-04", "12/25/2024": "!dateOrder DMY"})
	expectTexts(t, Of(Date), Locale{DateOrder: txn.MonthFirst}, map[string]string{"03/04/2024": "2024-03-04", "3 Apr 2024": "2024-04-03"})
}

func TestDatetimes(t *testing.T) {
	cases := map[string]string{
		"2024-03-05": "2024-03-05T00:00:00Z", "1969-12-31T23:59:59.9999999Z": "1969-12-31T23:59:59.999999Z", "2024-03-05 12:05 AM": "2024-03-05T00:05:00Z",
		"2024-03-05T24:00:00": "2024-03-06T00:00:00Z", "2024-03-05 10:00:00,5": "2024-03-05T10:00:00.5Z", "1890-01-01 00:00:00+00:53:28": "1889-12-31T23:06:32Z",
		"2024-03-05 10:00 EST": "!offset", "2024-03-05T25:00:00": "!time of day", "2024-03-05T10:00:60": "!time of day", "2024-03-05 13:00 PM": "!not a date",
		"0001-01-01T00:00:00+01:00": "!years", "2024-03-05 10:00:00+00 BC": "!", "2024-03-05T10:00:00+25:00": "!not a date", "1709633700": "!bare number",
	}
	for _, written := range []string{
		"2024-03-05t15:15z", "2024-03-05 20:45:00+05:30", "2024-03-05 07:15:00-08", "20240305T151500Z", "Mar 5, 2024 at 3:15\u202FPM",
		"2024-03-05 16:15:00 +0100 CET", "2024-03-05T16:15+01:00[Europe/Paris]", "Tue Mar 05 2024 16:15:00 GMT+0100 (Central European Time)",
	} {
		cases[written] = "2024-03-05T15:15:00Z"
	}
	expectTexts(t, Of(Datetime), Locale{}, cases)
}

func TestAColumnHasOneDateOrder(t *testing.T) {
	c := NewConverter(Of(Date))
	for _, step := range [][2]string{{"25/12/2024", "2024-12-25"}, {"03/04/2024", "!two readings"}, {"12/25/2024", "!earlier dates"}} {
		var v Value
		err := c.Text(&v, []byte(step[0]))
		expect(t, Of(Date), step[0], v, err, step[1])
	}
}

func TestDatetimesAgreeWithPackageTime(t *testing.T) {
	layouts := []string{time.RFC3339, time.DateTime, time.RFC1123, time.RFC1123Z, time.UnixDate, time.ANSIC, "January 2, 2006 3:04:05 PM"}
	rapid.Check(t, func(t *rapid.T) {
		want := time.Unix(rapid.Int64Range(minDay*86_400, maxDay*86_400).Draw(t, "seconds"), 0).UTC()
		text := want.Format(rapid.SampledFrom(layouts).Draw(t, "layout"))
		if v, err := FromText(Of(Datetime), []byte(text)); err != nil || v.Int != want.UnixMicro() {
			t.Fatalf("%s: got %s, %v", text, time.UnixMicro(v.Int).UTC(), err)
		}
	})
}
