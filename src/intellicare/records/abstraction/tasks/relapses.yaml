name: relapses
concept: relapse
type: episodic
source:
  terms: [relapse, relapses, relapsed, exacerbation, exacerbations, flare, flares]
protocol: Report each episode that the patient had, with its date.
