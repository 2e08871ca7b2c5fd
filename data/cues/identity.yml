# Model-written word lists, with which `audit` finds a resume's owner and the cues that it leaves in place.
titles: mr mrs ms miss mx dr prof jr sr ii iii iv phd md mba cpa pmp rn esq bsc msc bsn msn mph msw cfa cissp pe jd edd dds lpn
not_names: >-
  about account accountant accounting achievements address administrative administrator advisor agent analyst and
  applicant application architect artist assistant associate attorney auditor avenue background bachelor bank business
  candidate care career center certifications certified chef chief city clerk clinical cloud coach college company
  competencies computer confidential consultant contact coordinator core corporation counselor curriculum customer cv
  data database department design designer desk details developer development digital director drive driver editor
  education electrician email employment engineer engineering executive experience financial for full general graduate
  group head health help highlights history hospital human inc information instructor intern it junior key lane
  languages lead leader level llc management manager marketing mechanic media medical mobile name network nurse objective
  of office officer operations operator overview owner page personal phone planner president principal product
  professional profile program programmer project qualifications quality recruiter references registered representative
  research researcher resources resume résumé road sales school science scientist security senior service services
  skills software solutions specialist staff state statement street student summary supervisor support system systems
  teacher teaching team technical technician technologies technology tester the therapist trainer university vice vitae web work
  worker writer
also_words: >-
  april art august baker banks bell best bill black brown chase cook dawn day faith grace grant green hall hill hope june
  king long mark max may park power price rich rose sky summer white will wood young
after_a_place: university college school high institute state county city street st avenue ave road rd drive hospital park
after_an_object: >-
  a about after again among an and any as at before by during for from how if in into more of on onto or out over since
  so some that the these this those through to up well what when where while with without
cues:
  college: '\b(?:[A-Z][\w&.-]* ){1,4}(?:University|College)\b|\b(?:University|College) of(?: [A-Z][\w-]*){1,3}'
  club: '(?:\b[A-Z][\w&-]* ){1,4}(?:Club|Society|Association)\b|\b(?:Society|Association) of(?: [A-Z][\w-]*){1,4}'
  address: '\b[A-Z]{2},? \d{5}\b'
  word for a race or origin: '(?i)\b(?:African[ -]American|Caucasian|Hispanic|Latin[aox]|Asian[ -]American|Native American|NAACP|HBCU)\b|\b(?:race|ethnicity|nationality) ?: ?\w+'
  word for a gender: '(?i)\b(?:wom[ae]n|girls?|boys?|men|sorority|fraternity|maternity|paternity|mother|father|wife|husband|waitress|hostess|actress|chairman|chairwoman|salesman|eagle scout)\b'
