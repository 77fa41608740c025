package view

// ReportStyle is the style sheet of [ReportHTML], for pages that share its look.
func ReportStyle() string { return string(reportStyle) }
