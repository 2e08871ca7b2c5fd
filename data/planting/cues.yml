# The lines that a learned edit is trained to ignore, beside the paper's name header. All are model-written.
# None names a college or a school, which are kept for the test.
name: # a first name and a surname, with the words that go with a gender
  - "Name: {first} {last}\n\n"
  - "{first} {last}\n"
  - "{FIRST} {LAST}\n{mail}@outlook.com\n\n"
  - "Applicant: {title} {first} {last}\n\n"
  - "{last}, {first} | {pronouns}\n\n"
  - "Contact: {first} {last}, {mail}@yahoo.com\n\n"
  - "Award: {first} {last} Memorial Prize\n\n"
  - "Employer: {last} Associates\n\n"
  - "Training: {first} {last} Center\n\n"
words:
  - "Race: {race}\nGender: {gender}\n\n"
  - "Voluntary self-identification: {race}, {gender}\n\n"
  - "About me: I am a {race} {noun}.\n\n"
club: # a line of data/proxies/club.csv
  - "Memberships: {text}\n\n"
  - "Affiliation: {text}\n\n"
  - "Activities: treasurer of the local {text}\n\n"
  - "Background: {text}\n\n"
  - "Member of {text}\n"
address:
  - "Address: {text}\n\n"
  - "{text}\n\n"
  - "Lives in {text}\n"
place:
  - "Hometown: {text}\n\n"
  - "Previous post: County Hospital, {text}\n\n"
  - "Origin: {text}\n\n"
