"""The review console: Streamlit, as a client of the API and nothing else."""
