package v1alpha1

// Schedule raises the minimum number of pods for a period, either repeatedly or once. The minimum rises five minutes early, so that the pods are ready
// when the period begins.
//
// +kubebuilder:validation:XValidation:rule="has(self.cron) != has(self.at)",message="set either cron, for a time that recurs, or at, for one date"
// +kubebuilder:validation:XValidation:rule="!has(self.at) || !has(self.timeZone) || size(self.at) <= 19 || timestamp(self.at).getHours(self.timeZone) * 60 + timestamp(self.at).getMinutes(self.timeZone) == int(self.at.substring(11, 13)) * 60 + int(self.at.substring(14, 16))",message="at ends in an offset that timeZone does not have on that date; remove the offset, or timeZone",fieldPath=".at"
type Schedule struct {
	// Names the schedule in events and in the status.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="write lower-case letters, digits and '-', such as black-friday"
	Name string `json:"name"`
	// When each period begins, in a CronJob's five fields, such as "0 8 * * mon-fri".
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:XValidation:rule="self.matches('^[^ ]+( [^ ]+){4}$')",message="write five fields with one space between them: minute, hour, day of the month, month and day of the week, such as '0 8 * * mon-fri'"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^ ]+( [^ ]+){4}$') || (self + ' ').replace(' ', ', ').matches('^([^ ]+ ){0}(([*]|[0-5]?[0-9](-[0-5]?[0-9])?)(/([1-9]|[1-5][0-9]))?,)+ ')",message="the first field is the minute; write 0 to 59, as in 30, 0,30, 10-20, */15 or *"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^ ]+( [^ ]+){4}$') || (self + ' ').replace(' ', ', ').matches('^([^ ]+ ){1}(([*]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/([1-9]|1[0-9]|2[0-3]))?,)+ ')",message="the second field is the hour; write 0 to 23, as in 8, 8,20, 9-17, */6 or *"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^ ]+( [^ ]+){4}$') || (self + ' ').replace(' ', ', ').matches('^([^ ]+ ){2}(([*]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/([1-9]|[12][0-9]|3[01]))?,)+ ')",message="the third field is the day of the month; write 1 to 31, as in 1, 1,15, 25-31 or *"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^ ]+( [^ ]+){4}$') || (self + ' ').lowerAscii().replace(' ', ', ').matches('^([^ ]+ ){3}(([*]|(0?[1-9]|1[0-2])(-(0?[1-9]|1[0-2]))?|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/([1-9]|1[0-2]))?,)+ ')",message="the fourth field is the month; write 1 to 12 or jan to dec, as in 11, nov-dec or *"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^ ]+( [^ ]+){4}$') || (self + ' ').lowerAscii().replace(' ', ', ').matches('^([^ ]+ ){4}(([*]|[0-6](-[0-6])?|(sun|mon|tue|wed|thu|fri|sat)(-(sun|mon|tue|wed|thu|fri|sat))?)(/[1-6])?,)+ ')",message="the fifth field is the day of the week; write 0 (Sunday) to 6 or sun to sat, as in 1-5, sat,sun or *"
	// +kubebuilder:validation:XValidation:rule="self.findAll('[0-9]{1,2}-[0-9]{1,2}').all(r, int(r.split('-')[0]) <= int(r.split('-')[1]))",message="a range runs backwards; split it in two, such as 22-23,0-2 for 22-2"
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii().findAll('[a-z]{3}-[a-z]{3}').all(r, 'jan feb mar apr may jun jul aug sep oct nov dec sun mon tue wed thu fri sat'.indexOf(r.substring(0, 3)) <= 'jan feb mar apr may jun jul aug sep oct nov dec sun mon tue wed thu fri sat'.indexOf(r.substring(4)))",message="a range runs backwards, and a week begins on sun; split it in two, such as fri-sat,sun for fri-sun"
	Cron string `json:"cron,omitempty"`
	// When a single period begins, such as 2027-11-26T09:00. An RFC 3339 time with an offset is accepted too.
	// +kubebuilder:validation:MaxLength=25
	// +kubebuilder:validation:XValidation:rule="self.matches('^2[0-9]{3}-[0-9]{2}-[0-9]{2}T([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](Z|[-+](0[0-9]|1[0-4]):[0-5][0-9])?)?$')",message="write a date and a time, such as 2027-11-26T09:00 or 2027-11-26T09:00:00+01:00"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^2[0-9]{3}-[0-9]{2}-[0-9]{2}') || timestamp(self.substring(0, 10) + 'T00:00:00Z') > timestamp(0)",message="there is no such date; write the year, the month and then the day, such as 2027-11-26T09:00"
	At string `json:"at,omitempty"`
	// How long the period lasts, such as 45m, 10h or 1h30m. The maximum is 744h, which is 31 days.
	// +required
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]{1,3})?[hms]){1,3}$') && duration(self) >= duration('1s') && duration(self) <= duration('744h')",message="write hours, minutes or seconds from 1s to 744h, such as 45m, 1h30m, or 48h for two days"
	Duration string `json:"duration"`
	// The time zone of cron or at, such as Europe/Berlin. Defaults to UTC.
	// If daylight saving time skips the start time, the period begins when the clocks change. If the start time occurs twice, it begins at the first.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Z][-+_A-Za-z0-9]*(/[A-Z][-+_A-Za-z0-9]*)*$') && self != 'Local' && timestamp(0).getHours(self) >= 0",message="write a name from the IANA time zone database, such as Europe/Berlin, America/New_York or UTC"
	TimeZone string `json:"timeZone,omitempty"`
	// The minimum number of pods during the period.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MinReplicas int32 `json:"minReplicas"`
}
