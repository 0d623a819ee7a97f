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

func TestTheFastPathReadsOffsetsAsTheScannerDoes(t *testing.T) {
	taken := 0
	for _, sign := range []string{"+", "-", " ", "~"} {
		for _, hours := range []string{"00", "05", "18", "19", "5", "0x"} {
			for _, minutes := range []string{"", ":00", ":30", ":59", ":60", ":3x", ".30", "30", ":30:15"} {
				text := []byte("2024-03-05 10:15:00.5" + sign + hours + minutes)
				var got moment
				if !got.parseISO(text) {
					continue
				}
				taken++
				if want, err := NewConverter(Of(Datetime)).parseFreeForm(text); err != nil || got != want {
					t.Errorf("%s gives %+v, and the scanner %+v, %v", text, got, want, err)
				}
			}
		}
	}
	if want := 2 * 3 * 4; taken != want {
		t.Errorf("%d texts took the fast path, want %d", taken, want)
	}
}

func TestInfiniteDates(t *testing.T) {
	for _, kind := range []Kind{Date, Datetime} {
		expectTexts(t, Of(kind), Locale{}, map[string]string{"infinity": "infinity", "-Infinity": "-infinity", "inf": "!not a date"})
		for _, to := range []Kind{Date, Datetime, String} {
			var v Value
			err := NewConverter(Of(to)).Typed(&v, kind, &Value{State: Present, Int: -Infinity(kind)})
			expect(t, Of(to), kind.String(), v, err, "-infinity")
		}
	}
}

func TestEpochTimes(t *testing.T) {
	for unit, cases := range map[txn.EpochUnit]map[string]string{
		"": {"1700000000": "!formatOptions.epochUnit"},
		txn.Seconds: {
			"1700000000.25": "2023-11-14T22:13:20.25Z", "1.7e9": "2023-11-14T22:13:20Z", "0": "1970-01-01T00:00:00Z",
			"1700000000123": "!check formatOptions.epochUnit", "1e99": "!years", "2024-03-05": "2024-03-05T00:00:00Z",
		},
		txn.Millis: {"1700000000123": "2023-11-14T22:13:20.123Z", "-1": "1969-12-31T23:59:59.999Z"},
		txn.Micros: {"253402300799999999": "9999-12-31T23:59:59.999999Z", "9223372036854775807": "!years"},
		txn.Nanos:  {"1700000000123456789": "2023-11-14T22:13:20.123456Z", "-1": "1969-12-31T23:59:59.999999Z"},
	} {
		expectTexts(t, Of(Datetime), Locale{EpochUnit: unit}, cases)
	}
	expectTexts(t, Of(Date), Locale{EpochUnit: txn.Seconds, Zone: zone(t, "Europe/Oslo")}, map[string]string{
		"-86400": "1969-12-31", "1709593200": "2024-03-05", "1": "!time of day",
	})
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	found, ok := LoadZone(name)
	if !ok {
		t.Fatalf("there is no zone %s", name)
	}
	return found
}

func TestTimesWithNoZone(t *testing.T) {
	oslo := Locale{Zone: zone(t, "Europe/Oslo")}
	expectTexts(t, Of(Datetime), oslo, map[string]string{
		"2024-01-05 12:00:00": "2024-01-05T11:00:00Z", "5 Jul 2024 12:00": "2024-07-05T10:00:00Z", "2024-07-05": "2024-07-04T22:00:00Z",
		"2024-07-05T12:00:00Z": "2024-07-05T12:00:00Z", "2024-07-05 12:00 UTC": "2024-07-05T12:00:00Z", "2024-07-05 12:00+00": "2024-07-05T12:00:00Z",
		"2024-03-31 01:59:59": "2024-03-31T00:59:59Z", "2024-03-31 02:00:00": "!does not exist in Europe/Oslo", "2024-03-31 03:00:00": "2024-03-31T01:00:00Z",
		"2024-10-27 01:59:59": "2024-10-26T23:59:59Z", "2024-10-27 02:00:00": "!occurs twice", "2024-10-27 03:00:00": "2024-10-27T02:00:00Z",
		"2024-10-27 02:30:00+01:00": "2024-10-27T01:30:00Z", "0001-01-01 00:00:00": "!years",
	})
	expectTexts(t, Of(Date), oslo, map[string]string{"2024-07-05": "2024-07-05"})
	expectTexts(t, Of(Datetime), Locale{Zone: zone(t, "Pacific/Apia")}, map[string]string{"2011-12-30 12:00:00": "!does not exist"})
}

// FuzzDate holds that a time which is taken is in range, reads back the same, and agrees with package time.
func FuzzDate(f *testing.F) {
	for _, seed := range []string{
		"2024-03-05T10:15:00.5+05:30", "2024-10-27 02:30:00", "Tue Mar 5 10:15:00 UTC 2024", "25.12.2024 3:15 PM", "-infinity", "-1.5e9", "9999-12-31T24:00:00",
	} {
		f.Add(seed)
	}
	oslo := zone(f, "Europe/Oslo")
	f.Fuzz(func(t *testing.T, input string) {
		for _, locale := range []Locale{{Zone: time.UTC}, {Zone: oslo, EpochUnit: txn.Seconds, DateOrder: txn.DayFirst}} {
			for _, kind := range []Kind{Date, Datetime} {
				c := NewConverter(Of(kind))
				c.Reset(locale)
				var v Value
				if c.Text(&v, []byte(input)) != nil || v.State != Present {
					continue
				}
				text := AppendText(nil, Of(kind), v)
				if again, err := FromText(Of(kind), text); err != nil || again.Int != v.Int {
					t.Fatalf("%s %s reads back as %d, %v", kind, text, again.Int, err)
				}
				for _, layout := range []string{time.RFC3339Nano, time.DateTime} {
					if want, err := time.ParseInLocation(layout, input, locale.Zone); kind == Datetime && err == nil && want.UnixMicro() != v.Int {
						t.Fatalf("got %s, want %s", text, want.UTC())
					}
				}
			}
		}
	})
}
