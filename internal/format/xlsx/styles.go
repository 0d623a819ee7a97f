package xlsx

import (
	"regexp"
	"strings"
)

// style is what a cell's format says of its value.
type style struct {
	shows shown
	// quoted says that the text was typed after an apostrophe, and is to be taken as it is.
	quoted bool
}

// shown is what a number stands for. Only its format tells.
type shown uint8

const (
	plainNumber shown = iota
	day
	dayAndTime
	timeOfDay
	elapsed
)

func loadStyles(parts archive, name string) ([]style, error) {
	var described struct {
		Formats []struct {
			ID   int    `xml:"numFmtId,attr"`
			Code string `xml:"formatCode,attr"`
		} `xml:"numFmts>numFmt"`
		Styles []struct {
			Format int  `xml:"numFmtId,attr"`
			Quoted bool `xml:"quotePrefix,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := parts.load(name, &described); err != nil {
		return nil, err
	}
	custom := map[int]shown{}
	for _, format := range described.Formats {
		custom[format.ID] = shownByCode(format.Code)
	}
	styles := make([]style, len(described.Styles))
	for i, s := range described.Styles {
		shows, isCustom := custom[s.Format]
		if !isCustom {
			shows = shownByID(s.Format)
		}
		styles[i] = style{shows: shows, quoted: s.Quoted}
	}
	return styles, nil
}

// shownByID knows the formats that ECMA-376 builds in. Those from 27 to 36, and from 50, are East Asian and Thai.
func shownByID(id int) shown {
	switch {
	case id == 22:
		return dayAndTime
	case id == 46, id == 79:
		return elapsed
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return timeOfDay
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return day
	default:
		return plainNumber
	}
}

var (
	literals    = regexp.MustCompile(`"[^"]*"|[\\_*].|general|am/pm`)
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	bracketed   = regexp.MustCompile(`\[[^\]]*\]`) // a colour, a condition or a locale
)

func shownByCode(code string) shown {
	code = literals.ReplaceAllString(strings.ToLower(code), "")
	if elapsedUnit.MatchString(code) {
		return elapsed
	}
	code = bracketed.ReplaceAllString(code, "")
	switch hasDay, hasTime := strings.ContainsAny(code, "yd"), strings.ContainsAny(code, "hs"); {
	case strings.ContainsAny(code, "#?"): // such as #,##0 USD, whose letters some writers leave bare
		return plainNumber
	case hasDay && hasTime:
		return dayAndTime
	case hasTime:
		return timeOfDay
	case hasDay || strings.Contains(code, "m"):
		return day
	default:
		return plainNumber
	}
}
