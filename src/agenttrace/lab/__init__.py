"""Reference teams, and what runs them: experiments and the demo. Also the replay of recorded runs."""
